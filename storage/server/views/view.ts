import type { Clock, Timer } from "../../../protocol/async/clock.ts";
import { UNMATCHED, type Version } from "../../../protocol/document/commit.ts";
import { Draft } from "../../../protocol/json/draft.ts";
import { type ErrorData, toErrorData } from "../../../protocol/errors/error_data.ts";
import { LimitError } from "../../../protocol/errors/errors.ts";
import type { DID } from "../../../protocol/identity/did.ts";
import type { Patch } from "../../../protocol/json/patch.ts";
import type { Ticket } from "../../endpoint/barriers.ts";
import type { Peer, Session, Watch } from "../sessions/session.ts";
import { refuseWatch, sendChange, sendDocument } from "../sessions/watch_messages.ts";

/** How many milliseconds a slow view may hold up the reconnect of a client that watches it. */
const LONGEST_HOLD = 250;

/** A document that the server derives, and stores nowhere. It lives while it is watched. */
export abstract class View {
  /** Set by whoever lists it. */
  onClosed: () => void = () => {};
  version: Version | undefined;
  /** While it is, what it shows lacks something, and a new watch waits. */
  loading = false;
  /** The bytes of stored content that it shows, which count against each connection that watches. */
  protected bytes = 0;
  readonly #draft = new Draft(undefined);
  readonly #watchers = new Set<Watch>();
  /** The watches that are waiting for a whole value. */
  readonly #waiting = new Set<Watch>();
  /** Set from `mayBeSlow` until it is complete. While it is `"slow"`, no `sync` waits for a new watch. */
  #making: Timer | "slow" | undefined;

  /** Those that watch it, or are waiting to. */
  get sessions(): Session[] {
    return [...this.#watchers, ...this.#waiting].map(({ session }) => session);
  }

  /** Whether it, or anything else that it shows, is `loading`. */
  get isIncomplete(): boolean {
    return this.loading;
  }

  protected get firstSession(): Session | undefined {
    const [first] = this.#watchers.size > 0 ? this.#watchers : this.#waiting;
    return first?.session;
  }

  add(watch: Watch): void {
    watch.view = this;
    if (this.version !== undefined && !this.isIncomplete) return this.#deliver(watch);
    this.#waiting.add(watch);
    if (this.#making === "slow") excuse(watch);
  }

  /** Hears that a watch has a new `input`. */
  inputChanged?(watch: Watch): void;

  /** Call it when work begins that may take long. Its document must allow the flag `filling`. */
  mayBeSlow(clock: Clock): void {
    this.#making ??= clock.after(LONGEST_HOLD, () => {
      this.#making = "slow";
      this.#waiting.forEach(excuse);
    });
  }

  drop(watch: Watch): void {
    this.#watchers.delete(watch);
    watch.session.peer.viewBytes.used -= watch.charged ?? 0;
    if (this.#waiting.delete(watch)) watch.session.peer.barriers.finish(watch.ticket);
    if (this.#watchers.size + this.#waiting.size > 0) return;
    this.#endMaking();
    this.onClosed();
    this.stop();
  }

  /** Changes it, and tells those who watch. The first patch gives its whole value. */
  show(patch: Patch, version: Version): void {
    this.#draft.apply(patch);
    this.#draft.keep();
    this.announce(patch, version);
  }

  /** As `show`, for a view that keeps its own value and gives its `text`. The patch may be JSON already. */
  protected announce(patch: Patch | string, version: Version): void {
    const base = this.version;
    this.version = version;
    for (const watch of this.#watchers) this.#charge(watch);
    if (this.#watchers.size > 0) sendChange(this.#watchers, { base: base!, version, patch });
    this.deliverToWaiting();
  }

  /** Holds the next `sync` of those who watch, or the one behind a request that `causes` has, until the result is called. */
  holdBarriers(causes?: ReadonlyMap<Peer, Ticket>): () => void {
    const held = [...this.#watchers].map(({ session: { peer } }) =>
      [peer.barriers, peer.barriers.begin(causes?.get(peer))] as const
    );
    return () => held.forEach(([barriers, ticket]) => barriers.finish(ticket));
  }

  /** Ends its watches with a failure, or holds their sessions if that will pass. It can be for one principal alone. */
  fail(error: ErrorData, only?: DID): void {
    for (const watch of [...this.#watchers, ...this.#waiting]) {
      if (!watch.session.watches.has(watch)) continue;
      if (only && watch.session.actor.principal !== only) continue;
      if (error.retriable) watch.session.refuse(error);
      else refuseWatch(watch, error);
    }
  }

  protected deliverToWaiting(): void {
    if (this.isIncomplete) return;
    this.#endMaking();
    for (const watch of this.#waiting) {
      this.#waiting.delete(watch);
      this.#deliver(watch);
    }
  }

  /** Nobody watches it any more. */
  protected abstract stop(): void;

  /** Its whole value as JSON. */
  protected text(): string {
    return this.#draft.stringify();
  }

  /** What turns the copy that a watch holds into this one, if that can be told. */
  protected differenceFor(_watch: Watch): Patch | undefined {
    return undefined;
  }

  #endMaking(): void {
    if (this.#making !== "slow") this.#making?.cancel();
    this.#making = undefined;
  }

  /** Returns whether the watch's connection has room for it. If not, the watch is refused. */
  #charge(watch: Watch): boolean {
    const account = watch.session.peer.viewBytes;
    const growth = this.bytes - (watch.charged ?? 0);
    account.used += growth;
    watch.charged = this.bytes;
    if (growth <= 0 || account.used <= account.max) return true;
    const message =
      `This client's open queries hold more than ${account.max} bytes: close some, or lower their limits`;
    refuseWatch(
      watch,
      toErrorData(new LimitError(message, { code: "openQueryBytes", max: account.max })),
    );
    return false;
  }

  #deliver(watch: Watch): void {
    const { holding, session: { peer } } = watch;
    const version = this.version!;
    if (!this.#charge(watch)) return peer.barriers.finish(watch.ticket);
    if (holding !== version) {
      const patch = holding === undefined ? undefined : this.differenceFor(watch);
      if (patch) sendChange([watch], { base: holding!, version, patch });
      else sendDocument(watch, version, this.text());
    }
    this.#watchers.add(watch);
    peer.barriers.finish(watch.ticket);
  }
}

/** Lets a client go on without a view, and marks the copy that it holds as `filling`. */
function excuse(watch: Watch): void {
  const { holding: base, session: { peer } } = watch;
  // The serving runtime takes an answered `sync` to mean that its outputs are current.
  if (peer.isServing) return;
  if (base) sendChange([watch], { base, version: UNMATCHED, patch: [["set", ["filling"], true]] });
  // The copy's `parts` are as they were, so a query can still send only what differs.
  watch.holding = base && UNMATCHED;
  watch.ticket = peer.barriers.excuse(watch.ticket);
}
