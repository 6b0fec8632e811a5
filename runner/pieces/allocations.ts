import { type AccessList, firstList } from "../../protocol/access/access_list.ts";
import { levelViewName } from "../../protocol/access/access_views.ts";
import { SingleFlight } from "../../protocol/async/single_flight.ts";
import type { Write } from "../../protocol/document/commit.ts";
import { type DID, isWellFormedDID } from "../../protocol/identity/did.ts";
import { type DocumentName, documentName } from "../../protocol/document/document_name.ts";
import { isDenial, quote, ValidationError } from "../../protocol/errors/errors.ts";
import type { Patch } from "../../protocol/json/patch.ts";
import { ALLOCATION_PREFIX, ROOT_RESERVED } from "../../protocol/pieces/pieces.ts";
import { signRecord, type SpaceRecord } from "../../protocol/pieces/space_record.ts";
import { misuse } from "../transaction/pattern_errors.ts";
import { runningFrame } from "../cells/frame.ts";
import { type Action, runningAction } from "../graph/graph.ts";
import { currentReader, UNRESOLVED } from "../cells/address.ts";
import type { CellRuntime } from "../cells/cell_runtime.ts";
import { RecordChecks, type WantedSpace } from "./record_checks.ts";
import { deleteIfRejected } from "./unused_space.ts";
import { createServedSpace } from "./served_space.ts";

/** The actions whose current run has named a space that does not exist yet. */
const unresolvedIn = new WeakSet<Action>();

/** Whether the running code has named a space that does not exist yet, and so will run again. */
export function hasUnresolved(): boolean {
  const { run } = runningFrame("spaceOf()");
  const action = runningAction();
  return run ? run.unresolved : !!action && action.loading && unresolvedIn.has(action);
}

/** Notes that the running code has named a space that is not known yet. */
function unresolved(): DID {
  const { run } = runningFrame("inSpace()");
  if (run) run.unresolved = true;
  else {
    unresolvedIn.add(runningAction()!);
    runningAction()!.loading = true;
  }
  return UNRESOLVED;
}

/** How many times a client's computation asks the server for a space before it fails. */
const SERVER_TRIES = 3;

/** A name, and the document that holds its record in the calling space. */
interface RecordAddress extends WantedSpace {
  readonly record: DocumentName;
}

/** The root piece of a new space: its pattern's name, and the writes that make it. */
interface Root {
  readonly pattern: string;
  readonly writes: readonly Write[];
}

/** Background work that a computation has started, with the principal's levels at that time. */
interface Job {
  readonly levels: string;
  error?: unknown;
}

/** The spaces that `inSpace` names. A calling space holds one record for each name. */
class Allocations {
  readonly #runtime: CellRuntime;
  readonly #checks: RecordChecks;
  readonly #requests = new Map<string, () => Promise<DID | void>>();
  readonly #allocating = new SingleFlight((key: string) =>
    this.#requests.get(key)!().finally(() => this.#requests.delete(key))
  );
  readonly #jobs = new WeakMap<Action, Map<string, Job>>();
  readonly #background = new Set<Promise<void>>();

  constructor(runtime: CellRuntime) {
    this.#runtime = runtime;
    this.#checks = new RecordChecks(runtime);
  }

  /**
   * The space for `name`. If there is none yet, returns `UNRESOLVED`, makes the space, and reruns
   * the caller.
   */
  resolve(
    name: string,
    { grants, parent, root }: { grants: unknown; parent?: DID; root: Root },
  ): DID {
    const { origin, run } = runningFrame("inSpace()");
    const { principal, speculates } = this.#runtime.storage;
    const list = firstList(principal, grants, parent);
    const caller = origin.space!;
    const address = { caller, name, parent, record: documentName(ALLOCATION_PREFIX + name) };
    const key = `${caller} ${address.record}`;
    const reader = currentReader(this.#runtime);
    const view = reader.view(caller, address.record);
    reader.depend(caller, address.record, []);
    // Until the server has answered, our pending record may still lose to another client's.
    const record = this.#allocating.join(key) ? undefined : view?.at([]) as SpaceRecord | undefined;
    if (record !== undefined) {
      const space = record?.space;
      if (!isWellFormedDID(space)) {
        throw new ValidationError(`The record for the space ${quote(name)} is malformed`, {
          code: "piece",
        });
      }
      const verify = this.#checks.check(record, address);
      if (verify === "loading") return unresolved();
      if (verify) {
        if (run) run.waits.push(verify());
        else this.#inBackground([caller], JSON.stringify([key, space, record.signature]), verify);
        return unresolved();
      }
      if (record.seeded || speculates) return space;
      const createRoot = () => this.#seed(address, space, root);
      if (run) run.seeds.set(space, createRoot);
      else this.#inBackground([caller], space, createRoot);
      return space;
    }
    const allocate = (): Promise<DID | void> => {
      if (speculates) return this.#askServer(address, origin.piece?.id ?? "");
      if (!this.#requests.has(key)) {
        this.#requests.set(key, () => this.#allocate(address, list, root));
      }
      return this.#allocating.run(key);
    };
    if (run) {
      if (!view) run.cannotWrite(caller);
      else if (!speculates && !run.isTrial) run.waits.push(run.event.makeSpace(run, allocate));
    } else if (view) this.#inBackground(parent ? [caller, parent] : [caller], key, allocate);
    return unresolved();
  }

  /** Resolves when the background work under way has ended. `undefined` if there is none. */
  idle(): Promise<unknown> | undefined {
    return this.#background.size > 0 ? Promise.all(this.#background) : undefined;
  }

  /**
   * Asks the server to derive the piece's values. Where the server runs the patterns, it alone
   * makes a space, and only when its own run names the space.
   */
  async #askServer({ caller, name, record }: RecordAddress, piece: string): Promise<void> {
    const { storage } = this.#runtime;
    for (let tries = 0; tries < SERVER_TRIES; tries++) {
      await storage.commit(caller, {
        writes: [],
        event: { calls: [[piece, { allocate: true }]] },
      });
      if (storage.find(caller)?.find(record)?.value !== undefined) return;
    }
    throw misuse(
      `The server did not make the space ${quote(name)}: ` +
        `name it in a handler, or in a value that the pattern returns`,
    );
  }

  #write({ caller, record }: RecordAddress, patch: Patch): Promise<unknown> {
    return this.#runtime.storage.commit(caller, { writes: [[record, patch]] });
  }

  /** Returns the space that it made, unless someone else recorded theirs first. */
  async #allocate(address: RecordAddress, list: AccessList, root: Root): Promise<DID | void> {
    // A write that changes nothing, so that a space is made only for a principal who may write its
    // record.
    await this.#write(address, [["delete", ["probe"]]]);
    const { storage } = this.#runtime;
    const key = await storage.newSpaceKey();
    const record = await signRecord(key, address, address.parent);
    this.#checks.remember(record, address, true);
    if (storage.serves) await createServedSpace(storage, { key, list, pattern: root.pattern });
    else await storage.createSpace(list, key);
    try {
      const writes: Write[] = [[address.record, [["default", [], record]]]];
      await storage.commit(address.caller, { writes, creates: [address.record] });
      return record.space;
    } catch (error) {
      await deleteIfRejected(storage, record.space, error);
      const isTaken = error instanceof ValidationError && error.code === "piece";
      if (!isTaken) throw error;
    }
  }

  /**
   * Creates a space's root piece. Any client that finds the root missing tries, and ignores a
   * denial.
   */
  async #seed(address: RecordAddress, space: DID, { writes }: Root): Promise<void> {
    const { storage } = this.#runtime;
    const release: Write[] = storage.serves ? [[ROOT_RESERVED, [["delete", []]]]] : [];
    try {
      await storage.commit(space, { writes: [...writes, ...release] });
      await this.#write(address, [["set", ["seeded"], true]]);
    } catch (error) {
      if (!isDenial(error)) throw error;
    }
  }

  /**
   * Does `work` for the running computation, which then runs again, or fails with the work's error.
   * The work is repeated only when the principal's level in one of `spaces` has changed.
   */
  #inBackground(spaces: readonly DID[], key: string, work: () => Promise<unknown>): void {
    const { sources, scheduler, storage } = this.#runtime;
    const action = runningAction()!;
    const name = levelViewName(storage.principal);
    const found = spaces.map((space) => {
      const level = sources.view(space, name)?.at([]);
      sources.depend(space, name, []);
      return level;
    });
    if (found.includes(undefined) && action.loading) return;
    const levels = found.join();
    const jobs = this.#jobs.get(action) ?? new Map<string, Job>();
    if (!this.#jobs.has(action)) action.onRelease(() => this.#jobs.delete(action));
    this.#jobs.set(action, jobs);
    const known = jobs.get(key);
    if (known && known.levels === levels) {
      if (known.error) throw known.error;
      return;
    }
    const job: Job = { levels };
    jobs.set(key, job);
    // The work starts in a microtask, since a commit would invalidate actions while this action is
    // running.
    const running: Promise<void> = Promise.resolve().then(work).catch((error) => job.error = error)
      .then(() => {
        this.#background.delete(running);
        scheduler.invalidateAction(action);
      });
    this.#background.add(running);
  }
}

const allocations = new WeakMap<CellRuntime, Allocations>();

/** A runtime's allocations. They are no field of it, so that a worker without patterns need not bundle them. */
export function allocationsOf(runtime: CellRuntime): Allocations {
  if (!allocations.has(runtime)) allocations.set(runtime, new Allocations(runtime));
  return allocations.get(runtime)!;
}
