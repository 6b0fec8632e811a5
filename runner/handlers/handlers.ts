import type { DID } from "../../protocol/identity/did.ts";
import { CommitLoop, type Run } from "../../protocol/transaction/commit_loop.ts";
import { WriteOrder } from "../../protocol/transaction/write_order.ts";
import { asPosternError } from "../cells/frame.ts";
import { PendingEvent } from "./pending_event.ts";
import type { Runtime } from "../runtime.ts";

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
        const event = new PendingEvent(this.#runtime, { space, body });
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
