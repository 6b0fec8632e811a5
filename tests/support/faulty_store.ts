import { StoreError } from "../../protocol/errors/errors.ts";
import type { Changes, Store } from "../../storage/server/store/store.ts";
import { type StoreCall, wrapStore } from "../../storage/server/store/wrap_store.ts";

/** Decides what becomes of a call to the store. `perform` makes the real one. */
export type Interceptor = (call: StoreCall, perform: () => Promise<unknown>) => Promise<unknown>;

export const diskFull = () => new StoreError("database or disk is full", { outcome: "rejected" });
export const storeBusy = () => new StoreError("database is locked", { retriable: true });

export interface StoreFaults {
  intercept?: Interceptor;
  onDurable?(changes: Changes): void;
}

/** A real store behind an interceptor. Closing it is a crash: nothing more is written. */
export function faultyStore(real: Store, faults: StoreFaults): Store {
  let crashed = false;
  return wrapStore(real, {
    around(call, name, argument) {
      const perform = async () => {
        if (crashed) throw storeBusy();
        const result = await call();
        if (name === "write") faults.onDurable?.(argument as Changes);
        return result;
      };
      return faults.intercept ? faults.intercept(name, perform) : perform();
    },
    close: () => Promise.resolve(void (crashed = true)),
  });
}

/** Makes the next call of one kind wait until the returned function is called. */
export function holdNext(faults: StoreFaults, kind: StoreCall): () => void {
  const { promise, resolve } = Promise.withResolvers<void>();
  faults.intercept = (call, perform) => {
    if (call !== kind) return perform();
    faults.intercept = undefined;
    return promise.then(perform);
  };
  return resolve;
}

/** Fails every call of one kind. */
export function failing(kind: StoreCall, error: () => Error): Interceptor {
  return (call, perform) => call === kind ? Promise.reject(error()) : perform();
}
