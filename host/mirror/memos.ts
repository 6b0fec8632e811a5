/**
 * What handles have made of one entry, each under a key that it does not keep alive. Most entries
 * have only the memo under `usualKey`, and so need no `WeakMap`, which is slow to collect.
 */
export class Memos {
  readonly #usualKey: object;
  #usual: unknown;
  #others: WeakMap<object, unknown> | undefined;

  constructor(usualKey: object) {
    this.#usualKey = usualKey;
  }

  get(key: object): unknown {
    return key === this.#usualKey ? this.#usual : this.#others?.get(key);
  }

  set(key: object, memo: unknown): void {
    if (key === this.#usualKey) this.#usual = memo;
    else (this.#others ??= new WeakMap()).set(key, memo);
  }
}
