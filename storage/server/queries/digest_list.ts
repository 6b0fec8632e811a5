/** How many 32-bit words an item's digest has. */
export const DIGEST_WORDS = 4;

/** The digests of a window's items in one piece of memory, which can be hashed without visiting them. */
export class DigestList {
  #words = new Int32Array(0);
  #length = 0;

  first(count: number): Uint8Array {
    return new Uint8Array(this.#words.buffer, 0, 4 * DIGEST_WORDS * count);
  }

  insert(index: number, digest: readonly number[]): void {
    const at = DIGEST_WORDS * index;
    if (this.#length === this.#words.length) this.#resize();
    this.#words.copyWithin(at + DIGEST_WORDS, at, this.#length);
    for (let i = 0; i < DIGEST_WORDS; i++) this.#words[at + i] = digest[i];
    this.#length += DIGEST_WORDS;
  }

  remove(index: number): void {
    const at = DIGEST_WORDS * index;
    this.#words.copyWithin(at, at + DIGEST_WORDS, this.#length);
    this.#length -= DIGEST_WORDS;
  }

  /** Keeps the first `count`, and gives back most of the memory that it no longer needs. */
  truncate(count: number): void {
    this.#length = DIGEST_WORDS * count;
    if (this.#words.length > 4 * (this.#length + DIGEST_WORDS)) this.#resize();
  }

  #resize(): void {
    const words = new Int32Array(2 * (this.#length + DIGEST_WORDS));
    words.set(this.#words.subarray(0, this.#length));
    this.#words = words;
  }
}
