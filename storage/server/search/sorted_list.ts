import { firstIndex } from "../../../protocol/util/first_index.ts";

/** A chunk is split when it has more members than this. */
const CHUNK = 512;

/** Members in the order of their distinct keys. They lie in chunks, so that a change moves few. */
export class SortedList<T> {
  /** None is empty. */
  readonly #chunks: T[][] = [];
  readonly #keyOf: (member: T) => string;

  /** A member's key must stay the same while it is in the list. */
  constructor(keyOf: (member: T) => string) {
    this.#keyOf = keyOf;
  }

  add(member: T): void {
    if (this.#chunks.length === 0) return void this.#chunks.push([member]);
    const [i, at] = this.#placeOf(this.#keyOf(member));
    const chunk = this.#chunks[i];
    chunk.splice(at, 0, member);
    if (chunk.length > CHUNK) {
      this.#chunks.splice(i, 1, chunk.slice(0, CHUNK / 2), chunk.slice(CHUNK / 2));
    }
  }

  /** It must be in the list. */
  delete(member: T): void {
    const [i, at] = this.#placeOf(this.#keyOf(member));
    this.#chunks[i].splice(at, 1);
    if (this.#chunks[i].length === 0) this.#chunks.splice(i, 1);
  }

  /** The members whose keys are from `from`, up to and not including `to`, some at a time. */
  *within(from: string, to: string): Generator<readonly T[]> {
    if (this.#chunks.length === 0 || from >= to) return;
    const [[first, start], [last, end]] = [this.#placeOf(from), this.#placeOf(to)];
    for (let i = first; i <= last; i++) {
      const chunk = this.#chunks[i];
      if (i > first && i < last) yield chunk;
      else yield chunk.slice(i === first ? start : 0, i === last ? end : undefined);
    }
  }

  /** The chunk that has or would have a key, and its index there. */
  #placeOf(key: string): [chunk: number, at: number] {
    const [chunks, keyOf] = [this.#chunks, this.#keyOf];
    const i = firstIndex(chunks.length - 1, (i) => keyOf(chunks[i].at(-1)!) >= key);
    const chunk = chunks[i];
    return [i, firstIndex(chunk.length, (at) => keyOf(chunk[at]) >= key)];
  }
}
