import { type AnyWorker, watchWorker } from "../../protocol/platform/platform.ts";

const ends = new WeakMap<AnyWorker, Promise<string | undefined>>();

/** Resolves if the worker ends at any time after the first call for it: with the cause, if it failed. */
export function endOf(worker: AnyWorker): Promise<string | undefined> {
  if (!ends.has(worker)) ends.set(worker, new Promise((ended) => watchWorker(worker, ended)));
  return ends.get(worker)!;
}
