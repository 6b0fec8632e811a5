import { createHash } from "node:crypto";
import { heapSize } from "../../../protocol/json/heap_size.ts";
import type { Json } from "../../../protocol/json/json.ts";
import type { Operation } from "../../../protocol/json/patch.ts";
import { jsonSize } from "../cache/json_size.ts";

/** What a member takes besides its key and its value: in both maps, and in the view's document. */
const MEMBER_MEMORY = 250;

function digestOf(key: string, value: Json | undefined): bigint {
  if (value === undefined) return 0n;
  const hash = createHash("sha256").update(JSON.stringify([key, value])).digest("hex");
  return BigInt(`0x${hash.slice(0, 32)}`);
}

/** One object in a count's document. It remembers what has changed, so showing it costs only that. */
export class CountSection {
  readonly name: "counts" | "older";
  /** The bytes of its JSON, and of the heap that it takes. */
  bytes = 0;
  memory = 0;
  /** The sum of the hashes of the members that are shown, which is the same however they came about. */
  digest = 0n;
  readonly #members = new Map<string, Json>();
  /** What is shown of each member that has changed since. */
  readonly #shown = new Map<string, Json | undefined>();

  constructor(name: CountSection["name"]) {
    this.name = name;
  }

  get size(): number {
    return this.#members.size;
  }

  get(key: string): Json | undefined {
    return this.#members.get(key);
  }

  /** With `undefined` it removes the member. */
  set(key: string, value: Json | undefined): void {
    const old = this.#members.get(key);
    if (!this.#shown.has(key)) this.#shown.set(key, old);
    if (this.#shown.get(key) === value) this.#shown.delete(key);
    if (old !== undefined) this.#charge(key, old, -1);
    if (value === undefined) return void this.#members.delete(key);
    this.#members.set(key, value);
    this.#charge(key, value, 1);
  }

  clear(): void {
    for (const key of this.#members.keys()) this.set(key, undefined);
  }

  /** What brings the document up to date. */
  takeChanges(): Operation[] {
    const patch: Operation[] = [];
    for (const [key, old] of this.#shown) {
      const value = this.#members.get(key);
      this.digest += digestOf(key, value) - digestOf(key, old);
      const path = [this.name, key];
      patch.push(value === undefined ? ["delete", path] : ["set", path, value]);
    }
    this.#shown.clear();
    return patch;
  }

  #charge(key: string, value: Json, sign: 1 | -1): void {
    this.bytes += sign * (key.length + jsonSize(value));
    this.memory += sign * (MEMBER_MEMORY + 2 * key.length + heapSize(value));
  }
}
