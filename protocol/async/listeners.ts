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

interface Link<Args extends unknown[]> {
  /** Unset once it has been removed. It keeps its `next`, for an `emit` that has reached it. */
  listener: ((...args: Args) => void) | undefined;
  previous: Link<Args> | undefined;
  next: Link<Args> | undefined;
}

/**
 * Callbacks, in the order in which they were added. If one throws, the others are still called. They
 * are a linked list, because each document has its own and a `Set` is much larger.
 */
export class Listeners<Args extends unknown[] = []> {
  #first: Link<Args> | undefined;
  #last: Link<Args> | undefined;

  add(listener: (...args: Args) => void): Stop {
    let link: Link<Args> | undefined = { listener, previous: this.#last, next: undefined };
    if (this.#last) this.#last.next = link;
    else this.#first = link;
    this.#last = link;
    return () => {
      if (link) this.#remove(link);
      // A removed link leads to later ones, which a caller who keeps this function must not keep alive.
      link = undefined;
    };
  }

  emit(...args: Args): void {
    for (let link = this.#first; link; link = link.next) {
      if (link.listener) callSafely(link.listener, ...args);
    }
  }

  #remove(link: Link<Args>): void {
    const { previous, next } = link;
    if (previous) previous.next = next;
    else this.#first = next;
    if (next) next.previous = previous;
    else this.#last = previous;
    link.listener = link.previous = undefined;
  }
}
