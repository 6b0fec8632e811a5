import type { Stop } from "../../../protocol/async/listeners.ts";
import type { DID } from "../../../protocol/identity/did.ts";
import { ValidationError } from "../../../protocol/errors/errors.ts";
import type { Json } from "../../../protocol/json/json.ts";
import { isDirectory, type SpaceEntry } from "../../../protocol/access/directory.ts";
import type { Context } from "../rounds/context.ts";
import type { Peer, Session } from "../sessions/session.ts";
import type { RunStep } from "../rounds/steps.ts";
import type { LoggedAccess } from "../store/store.ts";
import { STORE_UNAVAILABLE } from "../rounds/store_failure.ts";
import type { Tasks } from "../rounds/tasks.ts";
import { View } from "../views/view.ts";
import type { ViewSource } from "../views/views.ts";

/** How many spaces, or entries of the log, one task reads. */
export const ROWS_IN_A_STEP = 500;

/** The spaces whose lists name a principal, in the order of their DIDs. */
export async function listSpaces(runStep: RunStep, principal: DID): Promise<SpaceEntry[]> {
  const entries: SpaceEntry[] = [];
  while (true) {
    const query = { principal, after: entries.at(-1)?.space ?? "", limit: ROWS_IN_A_STEP };
    const page = await runStep(({ store }) => store.readMemberships(query));
    entries.push(...page);
    if (page.length < ROWS_IN_A_STEP) return entries;
  }
}

/** The spaces whose lists name one principal. It is read once, and then follows the log of access. */
class DirectoryView extends View {
  readonly #owner: { tasks: Tasks; context: Context };
  readonly #principal: DID;
  protected readonly stop: Stop;
  #position: number | undefined;
  /** The last read that was asked for, and the same while it has not begun. */
  #last = Promise.resolve();
  #queued: Promise<void> | undefined;

  constructor(owner: { tasks: Tasks; context: Context }, principal: DID, stop: Stop) {
    super();
    this.#owner = owner;
    this.#principal = principal;
    this.stop = stop;
  }

  /** Resolves when it shows all that has been logged so far. */
  refresh(): Promise<void> {
    return this.#queued ??= this.#last = this.#last.then(() => {
      this.#queued = undefined;
      return this.#read();
    }).catch(() => this.fail(STORE_UNAVAILABLE));
  }

  async #read(): Promise<void> {
    const grantee = this.#principal;
    const runStep: RunStep = (step) => this.#owner.tasks.add(step, grantee);
    const version = () => this.#owner.context.clock.token(9);
    if (this.#position === undefined) {
      // The position first: a change that falls between the two is then applied again, and not missed.
      const position = await runStep(({ store }) => store.lastAccessPosition(grantee));
      const spaces = await listSpaces(runStep, grantee);
      this.#position = position;
      const levels = Object.fromEntries(spaces.map(({ space, level }) => [space, level]));
      return this.show([["set", [], levels]], version());
    }
    while (true) {
      const query = { grantee, after: this.#position!, limit: ROWS_IN_A_STEP };
      const entries: LoggedAccess[] = await runStep(({ store }) => store.readAccessLog(query));
      if (entries.length === 0) return;
      this.#position = entries.at(-1)!.position;
      this.show(
        entries.map(({ space, level }) => level ? ["set", [space], level] : ["delete", [space]]),
        version(),
      );
      if (entries.length < ROWS_IN_A_STEP) return;
    }
  }
}

/** Makes each client's view of its own spaces. */
export class Directories implements ViewSource {
  readonly #owner: { tasks: Tasks; context: Context };
  readonly #open = new WeakMap<Peer, Set<DirectoryView>>();

  constructor(tasks: Tasks, context: Context) {
    this.#owner = { tasks, context };
  }

  audienceOf({ actor }: Session): string {
    return actor.key;
  }

  open({ actor: { principal }, peer, space }: Session, parameters: readonly Json[]): View {
    if (!isDirectory(space) || parameters.length > 0) {
      throw new ValidationError("Only a directory lists spaces", { code: "view" });
    }
    const views = this.#open.get(peer) ?? new Set();
    const unsubscribe = this.#owner.context.accessFeed.subscribe(principal, () => view.refresh());
    const view: DirectoryView = new DirectoryView(
      this.#owner,
      principal,
      () => views.delete(view) && unsubscribe(),
    );
    this.#open.set(peer, views.add(view));
    view.refresh();
    return view;
  }

  /** Holds a connection's next `sync` until its lists have what any server has committed. */
  catchUp(peer: Peer): void {
    for (const view of this.#open.get(peer) ?? []) {
      const ticket = peer.barriers.begin();
      view.refresh().then(() => peer.barriers.finish(ticket));
    }
  }
}
