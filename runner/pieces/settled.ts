// Values for a caller who must reach one space: nothing half loaded, and that space's denial thrown.
import { abortable, type WaitOptions } from "../../protocol/async/abortable.ts";
import type { DID } from "../../protocol/identity/did.ts";
import type { Json } from "../../protocol/json/json.ts";
import type { Runtime } from "../runtime.ts";
import { type Derived, type NO_PIECE, sinkDerived } from "./output_sink.ts";

export type Derive = () => Json | undefined | typeof NO_PIECE;

const isLoading = ({ phase }: Derived): boolean => phase === "loading" || phase === "partial";

/** What `derive` comes to once everything that it reads has been synced. */
export async function readSettled(
  runtime: Runtime,
  { space, derive }: { space: DID; derive: Derive },
  options: WaitOptions,
): Promise<unknown> {
  const { storage, scheduler } = runtime;
  let latest: Derived;
  const stop = sinkDerived(runtime, derive, (derived) => latest = derived);
  try {
    // Each round may follow links one step further.
    do {
      await abortable(options, () => storage.synced());
      scheduler.flush();
    } while (isLoading(latest!));
    const error = storage.authorizationError(space) ?? latest!.error;
    if (error) throw error;
    return latest!.value;
  } finally {
    stop();
  }
}

/** Passes on each value of `derive`, until the space is denied or anything throws. */
export async function watchSettled(
  runtime: Runtime,
  { space, derive, listener }: { space: DID; derive: Derive; listener(value: unknown): void },
  { signal }: Required<WaitOptions>,
): Promise<never> {
  signal.throwIfAborted();
  const { storage } = runtime;
  const failed = new AbortController();
  const ended = AbortSignal.any([signal, failed.signal]);
  // A denial need not change the value: an absent document is `undefined` before and after.
  const stopLoss = storage.subscribeSpaceAccessChange((lost, denial) => {
    if (denial && lost === space) failed.abort(denial);
  });
  const stop = sinkDerived(runtime, derive, (derived) => {
    try {
      const error = storage.authorizationError(space) ?? derived.error;
      if (error) throw error;
      if (!ended.aborted && !isLoading(derived)) listener(derived.value);
    } catch (error) {
      failed.abort(error);
    }
  });
  try {
    return await abortable({ signal: ended }, () => new Promise<never>(() => {}));
  } finally {
    stop();
    stopLoss();
  }
}
