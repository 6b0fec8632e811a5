import type { Stop } from "../protocol/async/listeners.ts";
import type { DID } from "../protocol/did.ts";
import type { DocumentName } from "../protocol/document_name.ts";
import { CommitLoop, type Run, runSynchronously } from "../protocol/transaction/commit_loop.ts";
import { WriteOrder } from "../protocol/transaction/write_order.ts";
import { asPosternError, inFrame } from "./frame.ts";
import { HandlerRun } from "./handler_run.ts";
import type { Runtime } from "./runtime.ts";

/** Runs events: each as one transaction, and those of one space in the order in which they came. */
export class Handlers {
  readonly #runtime: Runtime;
  readonly #order = new WriteOrder();
  /** The events whose commits have not gone out, in the order in which they came. */
  readonly #unsent = new Set<Place>();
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
    return new Promise((resolve, reject) => {
      const place: Place = { space };
      this.#unsent.add(place);
      const sent = () => this.#unsent.delete(place) && place.waiters?.resolve();
      this.#order.inOrder(space, "unstarted", () => {
        const event = new PendingEvent(this.#runtime, space, body);
        const { started, earlier, ended } = this.#order.begin(space);
        const once = (): Run<T> => {
          const run = event.runOnce();
          const wait = "space" in run && run.space !== space &&
            this.#unsentBefore(place, run.space);
          return wait ? { wait } : run;
        };
        const end = () => {
          event.release();
          sent();
          ended();
        };
        this.#loop.run(space, { earlier, ended, started: () => (sent(), started()) }, once).then(
          (value) => (end(), resolve(value)),
          (thrown) => (end(), reject(asPosternError(thrown))),
        );
      });
    });
  }

  /** A handler that writes another space through a link goes behind that space's earlier events. */
  #unsentBefore(place: Place, space: DID): Promise<void> | undefined {
    if (!this.#unsent.has(place)) return undefined;
    for (const other of this.#unsent) {
      if (other === place) return undefined;
      if (other.space === space) return (other.waiters ??= Promise.withResolvers()).promise;
    }
  }
}

interface Place {
  readonly space: DID;
  waiters?: PromiseWithResolvers<void>;
}

/** What lasts through all the runs of one event. */
class PendingEvent<T> {
  readonly #runtime: Runtime;
  readonly #space: DID;
  readonly #body: () => T;
  readonly #holds: Stop[] = [];
  #loads: Map<string, Promise<void>> | undefined;
  /** What has been done in other spaces. */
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
    const others = spaces.filter((other) => other !== space && changesAccess(other));
    const before = others.length + run.seeds.size > 0
      ? () => this.#nextElsewhere(run, others)
      : undefined;
    return { result, space, builder: run.builderOf(space), before };
  }

  release(): void {
    for (const stop of this.#holds) stop();
  }

  /** New spaces get their roots together. Lists change one at a time, so that a refusal stops the rest. */
  #nextElsewhere(run: HandlerRun, spaces: DID[]): Promise<unknown> | undefined {
    const done = this.#done ??= new Set();
    const seeds = [...run.seeds].filter(([space]) => !done.has(space));
    if (seeds.length > 0) {
      return Promise.all(seeds.map(([space, plant]) => done.add(space) && plant()));
    }
    for (const space of spaces) {
      const { access } = run.builderOf(space);
      const key = JSON.stringify([space, access]);
      if (!done.has(key)) {
        return done.add(key) && this.#runtime.storage.commit(space, { writes: [], access });
      }
    }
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
