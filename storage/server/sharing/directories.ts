import type { Stop } from "../../../protocol/async/listeners.ts";
import type { DID } from "../../../protocol/identity/did.ts";
import { ClosedError, ValidationError } from "../../../protocol/errors/errors.ts";
import type { Json } from "../../../protocol/json/json.ts";
import { isDirectory, type SpaceEntry } from "../../../protocol/access/directory.ts";
import type { Context } from "../rounds/context.ts";
import type { Peer, Session } from "../sessions/session.ts";
import type { RunStep } from "../rounds/steps.ts";
import { STORE_UNAVAILABLE } from "../rounds/store_failure.ts";
import type { Tasks } from "../rounds/tasks.ts";
import { SessionView } from "../views/session_view.ts";
import type { View } from "../views/view.ts";
import type { ViewSource } from "../views/views.ts";

/** How many spaces, or entries of the log, one task reads. */
export const ROWS_IN_A_STEP = 500;

/** The JSON that a space adds to a list of spaces, at most, unless its DID is unusually long. */
const ENTRY_BYTES = 70;

/** Hands `take` the spaces whose lists name a principal, a step's worth at a time, in the order of their DIDs. */
export async function readSpaces(
  runStep: RunStep,
  principal: DID,
  take: (page: readonly SpaceEntry[]) => void,
): Promise<void> {
  for (let after: string | undefined = ""; after !== undefined;) {
    const query = { principal, after, limit: ROWS_IN_A_STEP };
    const page: SpaceEntry[] = await runStep(({ store }) => store.readMemberships(query));
    take(page);
    after = page[ROWS_IN_A_STEP - 1]?.space;
  }
}

/** The spaces whose lists name one principal. It is read once, and then follows the log of access. */
class DirectoryView extends SessionView {
  readonly #owner: { tasks: Tasks; context: Context };
  readonly #stopped: Stop;
  readonly #spaces = new Set<DID>();
  #position: number | undefined;
  /** The last read that was asked for, and the same while it has not begun. */
  #last = Promise.resolve();
  #queued: Promise<void> | undefined;

  constructor(owner: { tasks: Tasks; context: Context }, session: Session, stopped: Stop) {
    super(session, owner.context.views.memory);
    this.#owner = owner;
    this.#stopped = stopped;
  }

  /** Resolves when it shows all that has been logged so far. */
  refresh(): Promise<void> {
    return this.#queued ??= this.#last = this.#last.then(() => {
      this.#queued = undefined;
      return this.#position === undefined ? this.#readAll() : this.#readLog();
    }).catch(() => this.fail(STORE_UNAVAILABLE));
  }

  protected override stop(): void {
    super.stop();
    this.#stopped();
  }

  readonly #runStep: RunStep = (step) =>
    this.#owner.tasks.add(
      (context) =>
        this.isOpen ? step(context) : Promise.reject(new ClosedError("The view has ended")),
      this.principal,
    );

  async #readAll(): Promise<void> {
    // The position first: a change that falls between the two is then applied again, and not missed.
    const position = await this.#runStep(({ store }) => store.lastAccessPosition(this.principal));
    const levels: Record<string, Json> = {};
    await readSpaces(this.#runStep, this.principal, (page) => {
      for (const { space, level } of page) levels[space] = level;
      this.#count(page);
    });
    this.#position = position;
    this.show([["set", [], levels]], this.#owner.context.clock.token(9));
  }

  async #readLog(): Promise<void> {
    while (true) {
      const query = { grantee: this.principal, after: this.#position!, limit: ROWS_IN_A_STEP };
      const entries = await this.#runStep(({ store }) => store.readAccessLog(query));
      if (entries.length === 0) return;
      this.#position = entries.at(-1)!.position;
      this.#count(entries);
      this.show(
        entries.map(({ space, level }) => level ? ["set", [space], level] : ["delete", [space]]),
        this.#owner.context.clock.token(9),
      );
      if (entries.length < ROWS_IN_A_STEP) return;
    }
  }

  #count(changes: readonly { space: DID; level: Json }[]): void {
    for (const { space, level } of changes) this.#spaces[level ? "add" : "delete"](space);
    this.charge(this.#spaces.size * ENTRY_BYTES);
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

  open(session: Session, parameters: readonly Json[]): View {
    const { actor: { principal }, peer, space } = session;
    if (!isDirectory(space) || parameters.length > 0) {
      throw new ValidationError("Only a directory lists spaces", { code: "view" });
    }
    const views = this.#open.get(peer) ?? new Set();
    const unsubscribe = this.#owner.context.accessFeed.subscribe(principal, () => view.refresh());
    const view: DirectoryView = new DirectoryView(
      this.#owner,
      session,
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
