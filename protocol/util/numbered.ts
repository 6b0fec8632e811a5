import { Fifo } from "./fifo.ts";

/** Once it has this many slots, mostly empty, the stragglers at the front move out. */
const MOST_SLOTS = 4_096;

/**
 * Gives items the numbers 1, 2, 3 and so on, and keeps them until they are taken, mostly in that order.
 * A `Map` that churns like this keeps every old entry alive until the next full garbage collection.
 */
export class Numbered<T> {
  readonly #slots = new Fifo<T | undefined>();
  readonly #stragglers = new Map<number, T>();
  /** The number of the first slot. */
  #first = 1;
  #filled = 0;

  /** Returns the item's number. */
  add(item: T): number {
    this.#slots.push(item);
    this.#filled++;
    return this.#first + this.#slots.size - 1;
  }

  get(number: number): T | undefined {
    return number < this.#first
      ? this.#stragglers.get(number)
      : this.#slots.peek(number - this.#first);
  }

  take(number: number): T | undefined {
    const item = this.get(number);
    if (item === undefined || this.#stragglers.delete(number)) return item;
    const slots = this.#slots;
    slots.set(number - this.#first, undefined);
    this.#filled--;
    const isSparse = () => slots.size > MOST_SLOTS && slots.size > 4 * this.#filled;
    for (; slots.size > 0 && (slots.peek() === undefined || isSparse()); this.#first++) {
      const straggler = slots.shift();
      if (straggler === undefined) continue;
      this.#stragglers.set(this.#first, straggler);
      this.#filled--;
    }
    return item;
  }

  /** The items now, in order. */
  entries(): [number, T][] {
    const slots = this.#slots.toArray()
      .flatMap((item, i): [number, T][] => item === undefined ? [] : [[this.#first + i, item]]);
    return [...this.#stragglers, ...slots];
  }
}
