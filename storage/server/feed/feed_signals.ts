import { isDirectory } from "../../../protocol/access/directory.ts";
import { toErrorData } from "../../../protocol/errors/error_data.ts";
import { needsLevel, ValidationError } from "../../../protocol/errors/errors.ts";
import type { DID } from "../../../protocol/identity/did.ts";
import { rootOf } from "../../../protocol/identity/space_did.ts";
import type { Json } from "../../../protocol/json/json.ts";
import { SetMap } from "../../../protocol/util/set_map.ts";
import { isToken } from "../../../protocol/wire/wire_values.ts";
import { allows, demand, demandService } from "../access/policy.ts";
import type { Space } from "../cache/space.ts";
import type { StagedChanges } from "../commit/commit_hook.ts";
import { type Context, SOLE_OWNER } from "../rounds/context.ts";
import type { Session } from "../sessions/session.ts";
import { isLoggedKey } from "../store/change_log.ts";
import type { View } from "../views/view.ts";
import type { TellWatchers, ViewSource } from "../views/views.ts";
import { FeedSignal } from "./feed_signal.ts";

/** How long a feed waits to move its cursor past commits elsewhere in its tree, which could make it expire. */
export const SIBLING_DELAY = 1_000;
/** How often a feed of the whole store looks for the commits of a cluster's other servers. */
const CLUSTER_POLL = 100;
/** Where the signals of feeds of the whole store are listed. */
const EVERYWHERE = "*";

interface SignalAddress {
  readonly space: DID;
  readonly principal: DID;
  readonly id: string;
}

const keyOf = ({ space, principal, id }: SignalAddress): string =>
  `${followedIn(space)} ${principal} ${id}`;

/**
 * Opens the feeds' signals, and fires them after commits. A signal fires once, and only a call that reaches
 * the feed's end arms it again. So a reader that is behind, or has stopped, costs a commit nothing.
 */
export class FeedSignals implements ViewSource {
  readonly #context: Context;
  readonly #byKey = new SetMap<string, FeedSignal>();
  /** Every signal of a space, by its tree's root. */
  readonly #byTree = new SetMap<DID, FeedSignal>();
  /** The armed ones, by the space that they follow, or `EVERYWHERE`. */
  readonly #armed = new SetMap<string, FeedSignal>();
  /** The armed ones whose tree has had no commit since, by its root. */
  readonly #undisturbed = new SetMap<DID, FeedSignal>();

  constructor(context: Context) {
    this.#context = context;
  }

  audienceOf({ actor }: Session): string {
    return actor.key;
  }

  open(session: Session, [id]: readonly Json[]): View {
    const { space, actor: { principal } } = session;
    const { settings } = this.#context;
    if (!isToken(id)) throw new ValidationError("A feed's signal needs an id", { code: "view" });
    if (isDirectory(space)) demandService(settings, principal, "follow the whole store");
    else demand(settings, { space: session.openIn!, principal, needs: "OWNER" });
    const key = keyOf({ space, principal, id });
    const signal: FeedSignal = new FeedSignal(session, this.#context, () => {
      this.#disarm(signal);
      this.#byKey.delete(key, signal);
      this.#byTree.delete(rootOf(space), signal);
    });
    this.#byKey.add(key, signal);
    this.#byTree.add(rootOf(space), signal);
    return signal;
  }

  /** A signal that is not open needs no arming, since its reader calls again at its first value. */
  arm(address: SignalAddress): void {
    for (const signal of this.#byKey.get(keyOf(address))) {
      this.#armed.add(followedIn(signal.session.space), signal);
      if (!isDirectory(address.space)) this.#undisturbed.add(rootOf(address.space), signal);
      else if (this.#context.ownership !== SOLE_OWNER) this.#fireAfter(signal, CLUSTER_POLL);
    }
  }

  committed({ documents, access, erased, deletions }: StagedChanges): TellWatchers | undefined {
    if (this.#byKey.size === 0) return undefined;
    const written = new Set<Space>();
    if (this.#armed.size > 0) {
      for (const { space, key } of documents) if (isLoggedKey(key)) written.add(space);
    }
    // A deleted space no longer says where it was, so a change of access concerns all of its tree.
    const reshaped = new Set(
      [
        ...erased.map(({ space }) => space.did),
        ...[...access, ...deletions].map(({ space }) => space),
      ].map(rootOf),
    );
    if (written.size + reshaped.size === 0) return undefined;
    return () => {
      for (const root of reshaped) this.#byTree.get(root).forEach((s) => this.#checkAccess(s));
      this.#fireArmed(EVERYWHERE);
      for (const { did, tree } of written) {
        for (const space of [did, ...tree?.graph.ancestorsOf(did) ?? []]) this.#fireArmed(space);
      }
      for (const { did } of written) this.#disturb(rootOf(did));
    };
  }

  /** The feeds of the write's own tree need no signal, since they start again with their sessions. */
  interrupted(): void {
    this.#fireArmed(EVERYWHERE);
  }

  #checkAccess(signal: FeedSignal): void {
    const { principal, session: { openIn: space } } = signal;
    // A session that has lost the space is told so, and its watches end with it.
    if (!space || !allows(this.#context.settings, { space, principal, needs: "READ" })) return;
    if (allows(this.#context.settings, { space, principal, needs: "OWNER" })) {
      if (this.#disarm(signal)) signal.fireSoon();
    } else signal.fail(toErrorData(needsLevel(space.did, "OWNER")));
  }

  #fireArmed(followed: string): void {
    for (const signal of this.#armed.get(followed)) {
      this.#disarm(signal);
      signal.fireSoon();
    }
  }

  #disturb(root: DID): void {
    for (const signal of this.#undisturbed.get(root)) {
      this.#undisturbed.delete(root, signal);
      this.#fireAfter(signal, SIBLING_DELAY);
    }
  }

  /** It stays armed meanwhile, so a commit that it follows fires it sooner. */
  #fireAfter(signal: FeedSignal, delay: number): void {
    signal.fireAfter(delay, () => this.#disarm(signal));
  }

  /** Returns whether it was armed. */
  #disarm(signal: FeedSignal): boolean {
    const wasArmed = this.#armed.get(followedIn(signal.session.space)).has(signal);
    this.#armed.delete(followedIn(signal.session.space), signal);
    this.#undisturbed.delete(rootOf(signal.session.space), signal);
    return wasArmed;
  }
}

/** What a feed follows, given the space in which its signal is watched. */
function followedIn(space: DID): string {
  return isDirectory(space) ? EVERYWHERE : space;
}
