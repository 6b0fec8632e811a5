import type { Store } from "./store.ts";

/** The calls that can fail or take long. Each has one argument at most. */
const STORE_CALLS = [
  "readSpaces",
  "readHeads",
  "readTexts",
  "readContent",
  "readWatermarks",
  "readPersonalBytes",
  "readPersonalTotals",
  "countSpaces",
  "readAccessLog",
  "readHistory",
  "readMemberships",
  "readDues",
  "scanIndex",
  "scanItems",
  "listKeys",
  "listSpaces",
  "listDisabled",
  "readParents",
  "readBlob",
  "readChunk",
  "writeChunk",
  "dropChunks",
  "write",
  "readIdleSessions",
  "expire",
  "readDeletions",
  "readPurging",
  "purge",
  "pruneAccessLog",
  "readLogSpan",
  "readChangeLog",
  "readChanges",
  "readCompaction",
  "compactChangeLog",
] as const;

export type StoreCall = typeof STORE_CALLS[number];

/** A store that makes each of `store`'s calls through `around`. */
export function wrapStore(
  store: Store,
  { around, close }: {
    around(perform: () => Promise<unknown>, call: StoreCall, argument: unknown): Promise<unknown>;
    close(): Promise<void>;
  },
): Store {
  const wrap = (call: StoreCall) => (argument: never) =>
    around(() => store[call](argument), call, argument);
  const calls = STORE_CALLS.map((call) => [call, wrap(call)]);
  return { facts: store.facts, close, ...Object.fromEntries(calls) };
}
