import { abortable, type WaitOptions } from "../../protocol/async/abortable.ts";
import type { Stop } from "../../protocol/async/listeners.ts";
import type { DID } from "../../protocol/identity/did.ts";
import type { DocumentName } from "../../protocol/document/document_name.ts";
import { CommitLoop, type Run } from "../../protocol/transaction/commit_loop.ts";
import type { Core } from "../core/core.ts";
import type { DocumentEntry } from "../mirror/mirror_space.ts";
import { TransactionRun } from "./transaction.ts";
import type { Ending } from "./writes.ts";

/** Runs the host's transactions, on its mirror and in their place among its other writes. */
export class Transactions {
  readonly #core: Core;
  readonly #loop: CommitLoop;

  constructor(core: Core) {
    this.#core = core;
    // A running transaction holds its space open, so the space has its number.
    const idOf = (space: DID) => core.mirror.space(space).id;
    this.#loop = new CommitLoop({
      commit: (space, commit) =>
        new Promise((resolve, reject) => {
          core.writes.commit(space, commit, { resolve, reject });
          queueMicrotask(() => core.mirror.notify());
        }),
      takeTurn: (space) => core.link.request((id) => ["turn", id, idOf(space)]),
      releaseTurn: (space) => core.link.send(["release", space]),
    });
  }

  /** Resolves when those begun so far in a space have ended, and the writes behind them are sent. */
  settled(space: DID): Promise<void> {
    return new Promise((resolve) => this.#core.writes.order.inOrder(space, "all", resolve));
  }

  /** Runs `body` at once, unless it has to wait for a document, a turn or an earlier transaction. */
  run<T>(
    space: DID,
    body: (run: TransactionRun) => T,
    { ending, options }: { ending: Ending<T>; options: WaitOptions | undefined },
  ): void {
    const { mirror, writes: { order } } = this.#core;
    const holds = new Map<DocumentEntry, Stop>();
    const load = (name: DocumentName) => {
      const entry = mirror.document(space, name);
      if (!holds.has(entry)) holds.set(entry, mirror.hold(entry));
      return entry;
    };
    const once = (): Run<T> => {
      options?.signal?.throwIfAborted();
      const run = new TransactionRun(space, load);
      const result = run.perform(body);
      if (!run.missing) return { result, space, builder: run.builder };
      return { wait: Promise.all(run.missing.map((entry) => this.#loaded(entry, options))) };
    };
    // A run that is thrown away, so that its documents load while it waits.
    if (order.mustWait(space, "unstarted")) new TransactionRun(space, load).perform(body);
    order.inOrder(space, "unstarted", () => {
      const ticket = order.begin(space);
      mirror.inSpace(space, () => this.#loop.run(space, ticket, once))
        .then(ending.resolve, ending.reject)
        .finally(() => {
          for (const release of holds.values()) release();
          ticket.ended();
          mirror.notify();
        });
    });
  }

  async #loaded(entry: DocumentEntry, options: WaitOptions | undefined): Promise<void> {
    const isSettled = () => !!(entry.copy.known || entry.error || entry.space.error);
    if (isSettled()) return;
    const { promise, resolve } = Promise.withResolvers<void>();
    const stop = this.#core.mirror.hold(entry, () => isSettled() && resolve());
    await abortable(options, () => promise).finally(stop);
  }
}
