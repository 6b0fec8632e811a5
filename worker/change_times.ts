import { ByPosition, type Position } from "../protocol/optimistic/position.ts";

/** When pending writes last changed, for one who sees only those before some position. */
export class ChangeTimes {
  /** Times rise with positions: a later change at a lower position replaces those above it. */
  readonly #changes = new ByPosition<{ readonly position: Position; readonly time: number }>();

  /** `time` is when the writes at every position last changed. */
  constructor(time = 0) {
    this.#changes.push({ position: 0, time });
  }

  /** Nobody will ask about a position below `horizon`. */
  add(position: Position, time: number, horizon: Position): void {
    const changes = this.#changes;
    while (changes.countBefore(position) < changes.size) changes.splice(changes.size - 1, 1);
    changes.push({ position, time });
    while (changes.size > 1 && changes.peek(1)!.position < horizon) changes.shift();
  }

  /** The time of the last change before `position`. When in doubt, it is a later time. */
  lastBefore(position: Position): number {
    return this.#changes.peek(Math.max(0, this.#changes.countBefore(position) - 1))!.time;
  }
}
