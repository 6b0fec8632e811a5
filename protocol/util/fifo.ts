/** A queue whose `shift` stays constant-time however long it grows, unlike an array's. */
export class Fifo<T> {
  #items: (T | undefined)[] = [];
  #head = 0;

  get size(): number {
    return this.#items.length - this.#head;
  }

  /** The item at `index`, counted from the front. */
  peek(index = 0): T | undefined {
    const at = this.#head + index;
    // A read past the end would send every queue's reads down V8's slow path.
    return at < this.#items.length ? this.#items[at] : undefined;
  }

  set(index: number, item: T): void {
    this.#items[this.#head + index] = item;
  }

  push(item: T): void {
    this.#items.push(item);
  }

  shift(): T | undefined {
    const items = this.#items;
    if (this.#head === items.length) return undefined;
    const item = items[this.#head];
    items[this.#head++] = undefined;
    if (this.#head > 32 && this.#head * 2 >= items.length) {
      this.#items = items.slice(this.#head);
      this.#head = 0;
    }
    return item;
  }

  /** As an array's `splice`. It is constant-time only at the two ends. */
  splice(index: number, remove: 0 | 1, ...items: T[]): void {
    if (index === 0 && remove === 1 && items.length === 0) this.shift();
    else this.#items.splice(this.#head + index, remove, ...items);
  }

  /** Empties the queue, and returns its items. */
  takeAll(): T[] {
    const items = this.toArray();
    this.#items = [];
    this.#head = 0;
    return items;
  }

  toArray(): T[] {
    return this.#items.slice(this.#head) as T[];
  }
}
