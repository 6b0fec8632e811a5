import { StoreError } from "../../protocol/errors.ts";
import type { Changes, Store } from "../../storage/server/store/store.ts";

export type StoreCall = Exclude<keyof Store, "audience" | "era" | "close">;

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
  const wrap = (call: StoreCall) => (argument: never): never => {
    const perform = async () => {
      if (crashed) throw storeBusy();
      const result = await real[call](argument);
      if (call === "write") faults.onDurable?.(argument);
      return result;
    };
    return (faults.intercept ? faults.intercept(call, perform) : perform()) as never;
  };
  return {
    audience: real.audience,
    era: real.era,
    readSpaces: wrap("readSpaces"),
    readHeads: wrap("readHeads"),
    readTexts: wrap("readTexts"),
    readMarks: wrap("readMarks"),
    countSpaces: wrap("countSpaces"),
    write: wrap("write"),
    expire: wrap("expire"),
    close: () => Promise.resolve(void (crashed = true)),
  };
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
