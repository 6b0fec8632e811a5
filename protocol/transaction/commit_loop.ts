import { SingleFlight } from "../async/single_flight.ts";
import type { Commit } from "../document/commit.ts";
import type { DID } from "../identity/did.ts";
import { ConflictError, PosternError, ValidationError } from "../errors/errors.ts";
import type { CommitBuilder } from "./commit_builder.ts";
import type { Ticket } from "./write_order.ts";

/** How a transaction's function ended. */
export type RunResult<T> = { readonly value: T } | { readonly thrown: unknown };

/** One run of a transaction's function. */
export type Run<T> =
  /** It lacked something. What it did is dropped, and it runs again after this. */
  | { readonly wait: Promise<unknown> }
  | {
    readonly result: RunResult<T>;
    readonly space: DID;
    readonly builder: Pick<CommitBuilder, "commit" | "reads">;
    /** Starts the next thing that must be done elsewhere first. If that fails, so does the run. */
    readonly before?: () => Promise<unknown> | undefined;
  };

/** Where commits go: on the host to the worker, and in the worker to a replica. */
interface Committer {
  /** Shows and sends a commit before it returns, and resolves when that is durable. */
  commit(space: DID, commit: Commit): Promise<unknown>;
  takeTurn(space: DID): Promise<unknown>;
  releaseTurn(space: DID): void;
}

/** A transaction that has conflicted this often asks the server for a turn. */
export const CONFLICTS_BEFORE_TURN = 2;

/** Runs transactions until each commits, or fails for a reason other than a conflict. */
export class CommitLoop {
  readonly #committer: Committer;
  /** All of a space's transactions that are waiting for a turn share it. */
  readonly #turns = new SingleFlight((space: DID) => {
    const turn = this.#committer.takeTurn(space);
    // Two steps on, every waiter has run and sent its commit, so the release follows them all.
    turn.then().then(() => this.#committer.releaseTurn(space), () => {});
    return turn;
  });

  constructor(committer: Committer) {
    this.#committer = committer;
  }

  /** The first run happens before this returns, unless others are waiting for a turn in `space`. */
  async run<T>(space: DID, ticket: Ticket, once: () => Run<T>): Promise<T> {
    for (let conflicts = 0;;) {
      // Running ahead of those who wait would only give them a doomed write to read.
      const turn = conflicts < CONFLICTS_BEFORE_TURN
        ? this.#turns.join(space)
        : this.#turns.run(space);
      if (turn) await turn;
      const run = once();
      if ("wait" in run) {
        await run.wait;
        continue;
      }
      const { result, builder, before } = run;
      space = run.space;
      const threw = "thrown" in result;
      // What the function threw counts only if what it read is still so.
      const commit: Commit = threw ? { writes: [], reads: builder.reads } : builder.commit;
      if (threw && (result.thrown instanceof PosternError || !commit.reads!.length)) {
        throw result.thrown;
      }
      // Once anything has been waited for, the run's reads are out of date.
      const wait = threw
        ? undefined
        : (commit.access || before) && (ticket.earlier() ?? before?.());
      if (wait) {
        await wait;
        continue;
      }
      if (!threw && !commit.writes.length && !commit.reads && !commit.access && !commit.event) {
        return result.value;
      }
      const durable = this.#committer.commit(space, commit);
      // A conflict would put a grant or a revoke behind the writes that were let go.
      if (!commit.access || !commit.reads) ticket.started();
      if (commit.event) return await durable as T;
      try {
        await durable;
      } catch (error) {
        if (!(error instanceof ConflictError)) throw error;
        conflicts++;
        continue;
      }
      if (threw) throw result.thrown;
      return result.value;
    }
  }
}

/** Calls a transaction's function. `what` names it if it turns out to be asynchronous. */
export function runSynchronously<T>(body: () => T, what: string): RunResult<T> {
  try {
    return { value: refusePromise(body(), what) };
  } catch (thrown) {
    return { thrown };
  }
}

export function refusePromise<T>(value: T, what: string): T {
  if (!(value instanceof Promise)) return value;
  value.catch(() => {});
  const message = `${what} must be synchronous: remove async and await, since reads need neither`;
  throw new ValidationError(message, { code: "async" });
}
