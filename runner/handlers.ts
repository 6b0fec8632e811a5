import type { Stop } from "../protocol/async/listeners.ts";
import type { Commit } from "../protocol/commit.ts";
import type { DID } from "../protocol/did.ts";
import type { DocumentName } from "../protocol/document_name.ts";
import { CommitLoop, type Run, runSynchronously } from "../protocol/transaction/commit_loop.ts";
import { WriteOrder } from "../protocol/transaction/write_order.ts";
import { inFrame } from "./frame.ts";
import { HandlerRun } from "./handler_run.ts";
import type { Runtime } from "./runtime.ts";

/** Runs events: each as one transaction, and those of one space in the order in which they came. */
export class Handlers {
  readonly #runtime: Runtime;
  readonly #order = new WriteOrder();
  readonly #loop: CommitLoop;

  constructor(runtime: Runtime) {
    const { storage } = this.#runtime = runtime;
    this.#loop = new CommitLoop({
      commit: (space, commit) => storage.commit(space, commit),
      takeTurn: (space) => storage.open(space).session.takeTurn(),
      releaseTurn: (space) => storage.find(space)?.session.releaseTurn(),
    });
  }

  /** Runs `body` as a handler of a piece in `space`, and resolves when what it did is durable. */
  run<T>(space: DID, body: () => T): Promise<T> {
    return new Promise((resolve, reject) =>
      this.#order.inOrder(space, "unstarted", () => {
        const event = new PendingEvent(this.#runtime, space, body);
        const ticket = this.#order.begin(space);
        const end = <V>(settle: (value: V) => void) => (value: V) => {
          event.release();
          ticket.ended();
          settle(value);
        };
        this.#loop.run(space, ticket, () => event.runOnce()).then(end(resolve), end(reject));
      })
    );
  }
}

/** What lasts through all the runs of one event. */
class PendingEvent<T> {
  readonly #runtime: Runtime;
  readonly #space: DID;
  readonly #body: () => T;
  readonly #holds: Stop[] = [];
  #loads: Map<string, Promise<void>> | undefined;
  /** The commits to other spaces that have been made. */
  #done: Set<string> | undefined;

  constructor(runtime: Runtime, space: DID, body: () => T) {
    this.#runtime = runtime;
    this.#space = space;
    this.#body = body;
  }

  runOnce(): Run<T> {
    const runtime = this.#runtime;
    const run = new HandlerRun(runtime, runtime.storage.principal, this.#load);
    const frame = { kind: "handler", origin: { runtime, space: this.#space }, run } as const;
    const result = runSynchronously(() => inFrame(frame, this.#body), "A handler");
    this.#loads = undefined;
    if (run.waits.length > 0) return { wait: Promise.all(run.waits) };

    const changesAccess = (space: DID) => run.builderOf(space).access.length > 0;
    const spaces = [...run.builders.keys()];
    const space = run.writtenSpace ?? spaces.findLast(changesAccess) ?? this.#space;
    const elsewhere: (readonly [DID, Commit])[] = [...run.seeds];
    for (const other of spaces) {
      if (other === space || !changesAccess(other)) continue;
      elsewhere.push([other, { writes: [], access: run.builderOf(other).access }]);
    }
    const before = elsewhere.length > 0 ? () => this.#commitNext(elsewhere) : undefined;
    return { result, space, builder: run.builderOf(space), before };
  }

  release(): void {
    for (const stop of this.#holds) stop();
  }

  /** One at a time, so that nothing more is done after a refusal. */
  #commitNext(commits: (readonly [DID, Commit])[]): Promise<unknown> | undefined {
    const done = this.#done ??= new Set();
    // A seed's content may differ from run to run, and only its first commit has any effect.
    const keyOf = ([space, { access }]: readonly [DID, Commit]) => JSON.stringify([space, access]);
    const next = commits.find((commit) => !done.has(keyOf(commit)));
    return next && this.#runtime.storage.commit(...next).then(() => done.add(keyOf(next)));
  }

  readonly #load = (space: DID, name: DocumentName): Promise<void> => {
    const loads = this.#loads ??= new Map<string, Promise<void>>();
    const key = `${space} ${name}`;
    if (loads.has(key)) return loads.get(key)!;
    const replica = this.#runtime.storage.open(space);
    const { promise, resolve } = Promise.withResolvers<void>();
    const check = () => {
      const { known, error } = replica.find(name)!;
      if (known || error || replica.denial || replica.failure) resolve();
    };
    this.#holds.push(replica.statusListeners.add(check), replica.observe(name, check));
    loads.set(key, promise);
    return promise;
  };
}
