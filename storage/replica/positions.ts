import type { Position } from "../../protocol/optimistic/position.ts";

/** A million writes that begin in the worker fit between two of the host's. */
const BETWEEN_HOST_CALLS = 2 ** -20;

/** Hands out the positions of the writes that begin on this thread. */
export class Positions {
  #last = 0;
  #step = 1;

  /** A bound between every write so far and all later ones. */
  get end(): Position {
    return this.#last + BETWEEN_HOST_CALLS / 2;
  }

  /** After every write so far, and before the host's next. */
  next(): Position {
    return this.#last += this.#step;
  }

  /**
   * A position between `later` and the last write before it, if there is room for one. `earlier` must
   * be at least every position below `later` that this method has given.
   */
  between(earlier: Position, later: Position): Position | undefined {
    const step = BETWEEN_HOST_CALLS;
    const floor = Math.max(earlier, Math.ceil(later / step) * step - step / 2);
    const position = floor + Math.min((later - floor) / 2, step / 2 ** 14);
    return floor < position && position < later ? position : undefined;
  }

  /** Tells it that there is a host, whose calls have got as far as `position`. */
  follow(position: Position): void {
    this.#last = Math.max(this.#last, position);
    this.#step = BETWEEN_HOST_CALLS;
  }
}
