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

  /** Tells it that there is a host, whose calls have got as far as `position`. */
  follow(position: Position): void {
    this.#last = Math.max(this.#last, position);
    this.#step = BETWEEN_HOST_CALLS;
  }
}
