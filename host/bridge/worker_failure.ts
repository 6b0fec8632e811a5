const failures = new WeakMap<Worker, Promise<string>>();

/** Resolves with what went wrong, if the worker fails at any time after the first call for it. */
export function failureOf(worker: Worker): Promise<string> {
  const known = failures.get(worker);
  if (known) return known;
  const { promise, resolve } = Promise.withResolvers<string>();
  worker.addEventListener("error", (event) => {
    // Otherwise a worker's error ends its parent too.
    event.preventDefault();
    resolve(event.message ?? "its script did not load");
  });
  failures.set(worker, promise);
  return promise;
}
