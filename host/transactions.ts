import { abortable, type WaitOptions } from "../protocol/async/abortable.ts";
import type { Stop } from "../protocol/async/listeners.ts";
import { SingleFlight } from "../protocol/async/single_flight.ts";
import type { DID } from "../protocol/did.ts";
import type { DocumentName } from "../protocol/document_name.ts";
import { ConflictError, PosternError } from "../protocol/errors.ts";
import type { Core } from "./core.ts";
import type { DocumentEntry, MirrorSpace } from "./mirror_space.ts";
import { mustBeSynchronous, TransactionRun } from "./transaction.ts";
import type { Ticket } from "./write_order.ts";
import type { Ending } from "./writes.ts";

/** A transaction that has conflicted this often asks the server for a turn. */
const CONFLICTS_BEFORE_TURN = 2;

/** Runs transactions until each commits or fails for a reason other than a conflict. */
export class Transactions {
  readonly #core: Core;
  /** All of a space's transactions that are waiting for a turn share it. */
  readonly #turns = new SingleFlight((space: MirrorSpace) => this.#takeTurn(space));

  constructor(core: Core) {
    this.#core = core;
  }

  /** Resolves when those begun so far in a space have ended, and the writes behind them are sent. */
  settled(space: DID): Promise<void> {
    return new Promise((resolve) => this.#core.writes.order.inOrder(space, "all", resolve));
  }

  /** Runs `body` at once, unless it has to wait for a document or a turn. */
  run<T>(
    did: DID,
    body: (run: TransactionRun) => T,
    { ending, options }: { ending: Ending<T>; options: WaitOptions | undefined },
  ): void {
    const { mirror, writes: { order } } = this.#core;
    // A run that is thrown away, so that its documents load while it waits.
    if (order.mustWait(did, "unstarted")) {
      runBody(new TransactionRun(did, (name) => mirror.document(did, name)), body);
    }
    order.inOrder(did, "unstarted", () => {
      const ticket = order.begin(did);
      mirror.inSpace(did, (space) => this.#attempts(space, body, { ticket, options }))
        .then(ending.resolve, ending.reject)
        .finally(() => {
          ticket.ended();
          mirror.notify();
        });
    });
  }

  async #attempts<T>(
    space: MirrorSpace,
    body: (run: TransactionRun) => T,
    { ticket, options }: { ticket: Ticket; options: WaitOptions | undefined },
  ): Promise<T> {
    const { mirror, writes } = this.#core;
    const holds = new Map<DocumentEntry, Stop>();
    const load = (name: DocumentName) => {
      const entry = mirror.document(space.did, name);
      if (!holds.has(entry)) holds.set(entry, mirror.hold(entry));
      return entry;
    };
    try {
      for (let conflicts = 0, first = true;; first = false) {
        const wanted = conflicts >= CONFLICTS_BEFORE_TURN;
        // Running ahead of those who wait would only give them a doomed write to read.
        const turn = wanted ? this.#turns.run(space) : this.#turns.join(space);
        if (turn) await turn;
        options?.signal?.throwIfAborted();
        const run = new TransactionRun(space.did, load);
        const result = runBody(run, body);
        if (run.missing) {
          for (const entry of run.missing) await this.#loaded(entry, options);
          continue;
        }
        const threw = "thrown" in result;
        if (threw && (result.thrown instanceof PosternError || run.reads.length === 0)) {
          throw result.thrown;
        }
        // What the function threw counts only if what it read is still so.
        const commit = threw ? { writes: [], reads: run.reads } : run.finish();
        const earlier = commit.access && ticket.earlier();
        if (earlier) {
          await earlier;
          continue;
        }
        try {
          await new Promise<void>((resolve, reject) => {
            writes.commit(space.did, commit, { resolve, reject });
            // A conflict would put a grant or a revoke behind the writes that were let go.
            if (!commit.access || commit.reads!.length === 0) ticket.started();
            if (!first || turn) mirror.notifyOfWrite();
          });
        } catch (error) {
          if (!(error instanceof ConflictError)) throw error;
          conflicts++;
          continue;
        }
        if (threw) throw result.thrown;
        return result.value;
      }
    } finally {
      for (const release of holds.values()) release();
    }
  }

  async #loaded(entry: DocumentEntry, options: WaitOptions | undefined): Promise<void> {
    const isSettled = () => !!(entry.copy.known || entry.error || entry.space.error);
    if (isSettled()) return;
    const { promise, resolve } = Promise.withResolvers<void>();
    const stop = this.#core.mirror.hold(entry, () => isSettled() && resolve());
    await abortable(options, () => promise).finally(stop);
  }

  #takeTurn(space: MirrorSpace): Promise<unknown> {
    const { link } = this.#core;
    const turn = link.request((id) => ["turn", id, space.id]);
    // Two steps on, every waiter has run and sent its commit, so the release follows them all.
    turn.then().then(() => link.send(["release", space.id]), () => {});
    return turn;
  }
}

function runBody<T>(
  run: TransactionRun,
  body: (run: TransactionRun) => T,
): { value: T } | { thrown: unknown } {
  try {
    const value = body(run);
    if (!(value instanceof Promise)) return { value };
    value.catch(() => {});
    run.missing = undefined;
    return { thrown: mustBeSynchronous() };
  } catch (thrown) {
    return { thrown };
  }
}
