import { Fifo } from "../util/fifo.ts";
import { firstIndex } from "../util/first_index.ts";

/**
 * A write's place in its client's call order. The host numbers its calls 1, 2, 3 and so on. A write
 * that begins in the worker gets a fraction after the last call that the worker has seen.
 */
export type Position = number;

/** Things that have positions, in that order. Adding the latest and removing the first are cheap. */
export class ByPosition<T extends { readonly position: Position }> extends Fifo<T> {
  /** How many come before `position`, which is also the index that it has or would have. */
  countBefore(position: Position): number {
    const { size } = this;
    if (size === 0 || this.peek(size - 1)!.position < position) return size;
    if (this.peek()!.position >= position) return 0;
    if (this.peek(size - 1)!.position === position) return size - 1;
    return firstIndex(size, (i) => this.peek(i)!.position >= position);
  }

  find(position: Position): T | undefined {
    const item = this.peek(this.countBefore(position));
    return item?.position === position ? item : undefined;
  }

  insert(item: T): void {
    const index = this.countBefore(item.position);
    if (index === this.size) this.push(item);
    else this.splice(index, 0, item);
  }

  /** Removes and returns the one at `position`, if there is one. */
  remove(position: Position): T | undefined {
    if (this.peek()?.position === position) return this.shift();
    const index = this.countBefore(position);
    const item = this.peek(index);
    if (item?.position !== position) return undefined;
    this.splice(index, 1);
    return item;
  }
}
