// The part of `@std/async` that the tests and benchmarks use.

/** Rejects with a `TimeoutError` if `promise` takes longer than `ms`. */
export function deadline<T>(promise: Promise<T>, ms: number): Promise<T> {
  return new Promise((resolve, reject) => {
    const timer = setTimeout(
      () => reject(new DOMException("Signal timed out.", "TimeoutError")),
      ms,
    );
    promise.finally(() => clearTimeout(timer)).then(resolve, reject);
  });
}
