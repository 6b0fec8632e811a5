import { type AccessList, firstList } from "../../protocol/access_list.ts";
import { SingleFlight } from "../../protocol/async/single_flight.ts";
import type { Commit } from "../../protocol/commit.ts";
import { type DID, isWellFormedDID } from "../../protocol/did.ts";
import { type DocumentName, documentName } from "../../protocol/document_name.ts";
import { quote, ValidationError } from "../../protocol/errors.ts";
import { runningFrame } from "../frame.ts";
import { type Action, runningAction } from "../graph.ts";
import { currentReader, UNRESOLVED } from "../reader.ts";
import type { Runtime } from "../runtime.ts";

/** The actions whose current run has named a space that does not exist yet. */
const unresolvedIn = new WeakSet<Action>();

/** Whether the running code has named a space that does not exist yet, and so will run again. */
export function hasUnresolved(): boolean {
  const { run } = runningFrame("spaceOf()");
  const action = runningAction();
  return run ? run.unresolved : !!action && action.loading && unresolvedIn.has(action);
}

interface Request {
  readonly caller: DID;
  readonly record: DocumentName;
  readonly list: AccessList;
}

/** The spaces that `inSpace` names. A calling space holds one record for each name. */
export class Allocations {
  readonly #runtime: Runtime;
  readonly #requests = new Map<string, Request>();
  readonly #allocating = new SingleFlight((key: string) =>
    this.#allocate(this.#requests.get(key)!)
  );
  /** What a computation has asked for in the background, and the error if that failed. */
  readonly #background = new WeakMap<Action, Map<string, { error?: unknown }>>();

  constructor(runtime: Runtime) {
    this.#runtime = runtime;
  }

  /**
   * The space for `name`, or `UNRESOLVED`, in which case it is made and the caller runs again.
   * `seed` is committed there if this principal made it.
   */
  resolve(name: string, { grants, seed }: { grants: unknown; seed: Commit }): DID {
    const { origin: { space: caller }, run } = runningFrame("inSpace()");
    const { storage } = this.#runtime;
    const request = {
      caller: caller!,
      record: documentName(`space:${name}`),
      list: firstList(storage.principal, grants),
    };
    const key = `${caller} ${request.record}`;
    const reader = currentReader(this.#runtime);
    const view = reader.view(request.caller, request.record);
    reader.depend(request.caller, request.record, []);
    // Until the server has answered, our own record may still lose to another's.
    const flight = this.#allocating.join(key);
    const record = flight
      ? undefined
      : view?.at([]) as { space?: unknown; by?: unknown } | undefined;
    if (record !== undefined) {
      if (!isWellFormedDID(record?.space)) {
        throw new ValidationError(`The record for the space ${quote(name)} is malformed`, {
          code: "piece",
        });
      }
      const space = record.space;
      if (record.by !== storage.principal) return space;
      if (run) run.seeds.set(space, seed);
      else this.#inBackground(space, () => storage.commit(space, seed));
      return space;
    }
    const allocate = () => {
      this.#requests.set(key, request);
      return this.#allocating.run(key).finally(() => this.#requests.delete(key));
    };
    if (run) {
      run.unresolved = true;
      if (view) run.waits.push(allocate());
      else run.cannotWrite(request.caller);
    } else {
      if (view) this.#inBackground(key, allocate);
      unresolvedIn.add(runningAction()!);
      runningAction()!.loading = true;
    }
    return UNRESOLVED;
  }

  async #allocate({ caller, record, list }: Request): Promise<void> {
    const { storage } = this.#runtime;
    // A space is made only for one who can then record it.
    await storage.commit(caller, { writes: [[record, [["delete", ["probe"]]]]] });
    const value = { space: await storage.createSpace(list), by: storage.principal };
    await storage.commit(caller, { writes: [[record, [["default", [], value]]]] });
  }

  /** Does `job` once for the running computation, which then runs again, or fails with its error. */
  #inBackground(key: string, job: () => Promise<unknown>): void {
    const action = runningAction()!;
    const jobs = this.#background.get(action) ?? new Map<string, { error?: unknown }>();
    if (!this.#background.has(action)) action.onRelease(() => this.#background.delete(action));
    this.#background.set(action, jobs);
    const known = jobs.get(key);
    if (known?.error) throw known.error;
    if (known) return;
    const state: { error?: unknown } = {};
    jobs.set(key, state);
    // Not at once: a commit would invalidate actions while this one is running.
    Promise.resolve().then(job).catch((error) => state.error = error)
      .then(() => this.#runtime.scheduler.invalidateAction(action));
  }
}
