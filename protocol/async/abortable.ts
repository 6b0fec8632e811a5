/** What every wait accepts. */
export interface WaitOptions {
  /** Ends the wait with the signal's reason. Work that is already under way goes on. */
  readonly signal?: AbortSignal;
}

/** Starts `wait` unless the signal has fired, and stops waiting for it when the signal does. */
export function abortable<T>(options: WaitOptions | undefined, wait: () => Promise<T>): Promise<T> {
  const signal = options?.signal;
  if (!signal) return wait();
  return new Promise((resolve, reject) => {
    signal.throwIfAborted();
    const abort = () => reject(signal.reason);
    signal.addEventListener("abort", abort);
    wait().finally(() => signal.removeEventListener("abort", abort)).then(resolve, reject);
  });
}
