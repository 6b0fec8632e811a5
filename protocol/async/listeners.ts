/** Stops a subscription. Calling it again does nothing. */
export type Stop = () => void;

/** Calls someone else's callback, and logs what it throws instead of passing it on. */
export function callSafely<Args extends unknown[]>(
  listener: (...args: Args) => void,
  ...args: Args
): void {
  try {
    const result: unknown = listener(...args);
    if (result instanceof Promise) result.catch(logThrown);
  } catch (error) {
    logThrown(error);
  }
}

function logThrown(error: unknown): void {
  console.error("Postern: a listener threw", error);
}

/** A set of callbacks. If one throws, the others are still called. */
export class Listeners<Args extends unknown[] = []> {
  #entries: Set<{ readonly listener: (...args: Args) => void }> | undefined;

  add(listener: (...args: Args) => void): Stop {
    const entry = { listener };
    const entries = this.#entries ??= new Set();
    entries.add(entry);
    return () => void entries.delete(entry);
  }

  emit(...args: Args): void {
    if (!this.#entries) return;
    for (const { listener } of this.#entries) callSafely(listener, ...args);
  }
}
