import { isDirectory, type SpaceEntry } from "../../../protocol/access/directory.ts";
import type { Stop } from "../../../protocol/async/listeners.ts";
import { type ErrorData, fromErrorData } from "../../../protocol/errors/error_data.ts";
import { ClosedError, ValidationError } from "../../../protocol/errors/errors.ts";
import type { DID } from "../../../protocol/identity/did.ts";
import type { Json } from "../../../protocol/json/json.ts";
import type { Operation } from "../../../protocol/json/patch.ts";
import type { Context } from "../rounds/context.ts";
import type { RunStep } from "../rounds/steps.ts";
import { STORE_UNAVAILABLE } from "../rounds/store_failure.ts";
import type { Tasks } from "../rounds/tasks.ts";
import type { Peer, Session } from "../sessions/session.ts";
import { MemoryCharge } from "../views/memory_charge.ts";
import { SessionView } from "../views/session_view.ts";
import type { View } from "../views/view.ts";
import type { ViewSource } from "../views/views.ts";
import { LogFollower, ROWS_IN_A_STEP } from "./log_follower.ts";
import { PrincipalSpaces } from "./principal_spaces.ts";

interface Owner {
  readonly tasks: Tasks;
  readonly context: Context;
  readonly follower: LogFollower;
}

function entryOf(spaces: PrincipalSpaces, space: DID): Omit<SpaceEntry, "space"> {
  const parent = spaces.parentOf(space);
  return { level: spaces.levels.get(space)!, ...parent && { parent } };
}

/** One principal's spaces. It is read once, and then follows the log of access. */
class DirectoryView extends SessionView {
  readonly #owner: Owner;
  readonly #stopped: Stop;
  readonly #spaces: PrincipalSpaces;
  /** The last update that was asked for, and the same while it has not begun. */
  #last: Promise<void>;
  #queued: Promise<void> | undefined;

  constructor(owner: Owner, session: Session, stopped: Stop) {
    super(session, owner.context.views.memory);
    this.#owner = owner;
    this.#stopped = stopped;
    const runStep: RunStep = (step) =>
      owner.tasks.add((context) => {
        if (this.isOpen) this.charge(this.#spaces.bytes);
        return this.isOpen ? step(context) : Promise.reject(new ClosedError("The view has ended"));
      }, this.principal);
    this.#spaces = new PrincipalSpaces(this.principal, {
      follower: owner.follower,
      runStep,
      wake: () => this.#update(),
      fail: this.#fail,
    });
    this.#last = this.#spaces.open()
      .then((changes) => this.#show([["set", [], {}]], changes.keys()))
      .catch(this.#fail);
  }

  /** Resolves when it shows all that has been logged so far. */
  refresh(): Promise<void> {
    return this.#owner.follower.catchUp().then(() => this.#update(), this.#fail);
  }

  protected override stop(): void {
    super.stop();
    this.#spaces[Symbol.dispose]();
    this.#stopped();
  }

  readonly #fail = (): void => this.fail(STORE_UNAVAILABLE);

  #update(): Promise<void> {
    return this.#queued ??= this.#last = this.#last.then(async () => {
      this.#queued = undefined;
      const changed = new Set<DID>();
      for (let isDone = !this.isOpen; !isDone;) {
        const { entries, changes } = await this.#spaces.advance(ROWS_IN_A_STEP);
        for (const space of changes.keys()) changed.add(space);
        isDone = entries.length === 0;
      }
      this.#show([], changed);
    }).catch(this.#fail);
  }

  #show(patch: Operation[], changed: Iterable<DID>): void {
    const spaces = this.#spaces;
    for (const did of changed) {
      patch.push(spaces.levels.has(did) ? ["set", [did], entryOf(spaces, did)] : ["delete", [did]]);
    }
    if (patch.length === 0 || !this.isOpen) return;
    this.charge(spaces.bytes);
    this.show(patch, this.#owner.context.clock.token(9));
  }
}

/** Makes each client's view of its own spaces. */
export class Directories implements ViewSource {
  readonly follower: LogFollower;
  readonly #owner: Owner;
  readonly #open = new WeakMap<Peer, Set<DirectoryView>>();

  constructor(tasks: Tasks, context: Context) {
    this.follower = new LogFollower(tasks, context);
    this.#owner = { tasks, context, follower: this.follower };
  }

  /** A principal's spaces as they are now, in the order of their DIDs. */
  async read(principal: DID, runStep: RunStep): Promise<SpaceEntry[]> {
    const { follower, context: { views } } = this.#owner;
    let refusal: ErrorData | undefined;
    using charge = new MemoryCharge(views.memory, principal, (error) => refusal = error);
    using spaces: PrincipalSpaces = new PrincipalSpaces(principal, {
      follower,
      runStep: (step) =>
        runStep((context) => {
          charge.set(spaces.bytes);
          return refusal ? Promise.reject(fromErrorData(refusal)) : step(context);
        }),
      wake() {},
      fail() {},
    });
    await spaces.open();
    return [...spaces.levels.keys()].sort().map((space) => ({ space, ...entryOf(spaces, space) }));
  }

  audienceOf({ actor }: Session): string {
    return actor.key;
  }

  open(session: Session, parameters: readonly Json[]): View {
    const { peer, space } = session;
    if (!isDirectory(space) || parameters.length > 0) {
      throw new ValidationError("Only a directory lists spaces", { code: "view" });
    }
    const views = this.#open.get(peer) ?? new Set();
    const view: DirectoryView = new DirectoryView(this.#owner, session, () => views.delete(view));
    this.#open.set(peer, views.add(view));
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
