import type { Condition } from "../../../protocol/query/conditions.ts";
import type { KeyRange } from "../../../protocol/query/key_range.ts";
import type { Plan } from "../../../protocol/query/plan.ts";
import { firstIndex } from "../../../protocol/util/first_index.ts";
import { DigestList } from "./digest_list.ts";
import type { Candidate, Item, ItemPool, Row } from "./item.ts";
import type { Slice } from "./slices.ts";

/** The most that a row takes besides its item and the characters of its key. */
const ROW_MEMORY = 128;

/** The first items of a query's result, and one more. It is complete for every key below its horizon. */
export class ResultWindow {
  readonly plan: Plan;
  /** Those of its rows. */
  readonly digests = new DigestList();
  /** The memory of its rows, without their items. */
  rowMemory = 0;
  /** The memory of its items, which other windows may hold too. */
  itemMemory = 0;
  /** The bytes of its items' JSON. */
  #bytes = 0;
  #rows: Row[] = [];
  #horizon: string;
  readonly #pool: ItemPool;
  readonly #enoughBytes: number;

  /** It asks for no more items once it has over `enoughBytes` of them. */
  constructor(plan: Plan, pool: ItemPool, enoughBytes = Infinity) {
    this.#enoughBytes = enoughBytes;
    this.plan = plan;
    this.#pool = pool;
    this.#horizon = plan.range[0];
  }

  /** In order. */
  get rows(): readonly Row[] {
    return this.#rows;
  }

  /** The bytes of JSON in the items that are shown. */
  get pageBytes(): number {
    return this.#bytes - (this.#rows[this.plan.limit]?.item.size ?? 0);
  }

  /** Whether there may be items that it needs, and that only the store has. */
  get isShort(): boolean {
    return !this.isFull && this.#horizon < this.plan.range[1];
  }

  /** Whether it has more than was asked for. */
  get isFull(): boolean {
    return this.#rows.length > this.plan.limit || this.#bytes > this.#enoughBytes;
  }

  /** The places in the order at which an item would belong in it, if it met the conditions. */
  get covered(): KeyRange {
    return [this.plan.range[0], this.#horizon];
  }

  /** The place of an item that it holds, or would have to hold. */
  placeOf(candidate: Candidate | undefined, met?: Condition): string | undefined {
    const key = candidate && this.plan.keyFrom(candidate, met);
    return key !== undefined && key < this.#horizon ? key : undefined;
  }

  /** Removes an item, given its old state, if it is here. */
  remove(candidate: Candidate | undefined): void {
    // A key ends with its item's id, so the rows tell whether it met the search, which is slow to test.
    const key = this.placeOf(candidate, this.plan.search);
    if (key === undefined) return;
    const at = this.#indexOf(key);
    if (this.#rows[at]?.key !== key) return;
    this.#release(this.#rows.splice(at, 1)[0]);
    this.digests.remove(at);
  }

  /** Adds an item if it belongs here, and returns whether it does. Call `trim` after the last. */
  add(candidate: Candidate | undefined, met?: Condition): boolean {
    const key = this.placeOf(candidate, met);
    if (key === undefined) return false;
    const at = this.#indexOf(key);
    if (this.#rows[at]?.key === key) return true;
    this.#insert(at, key, candidate!.item);
    return true;
  }

  /** Gives an empty window the rows of one whose query differs only by a lower limit. */
  startFrom(shorter: ResultWindow): void {
    for (const { key, item } of shorter.#rows) this.#insert(this.#rows.length, key, item);
    this.#horizon = shorter.#horizon;
  }

  /** Lets go of the rows that it does not need. */
  trim(): void {
    const extra = this.#rows.splice(this.plan.limit + 1);
    this.#horizon = extra[0]?.key ?? this.#horizon;
    this.digests.truncate(this.#rows.length);
    for (const row of extra) this.#release(row);
  }

  /** Takes the items that follow its horizon. Returns those that fail the query's conditions. */
  extend({ candidates, reached, met }: Slice): Candidate[] {
    const end = this.plan.range[1];
    this.#horizon = reached < end ? reached : end;
    const skipped = candidates.filter((candidate) => !this.add(candidate, met));
    this.trim();
    return skipped;
  }

  /** Empties it, so that it must be filled from the start. */
  clear(): void {
    for (const { item } of this.#rows) this.#pool.release(item);
    this.#rows = [];
    this.digests.truncate(0);
    this.rowMemory = this.itemMemory = this.#bytes = 0;
    this.#horizon = this.plan.range[0];
  }

  #indexOf(key: string): number {
    const rows = this.#rows;
    if (rows.length === 0 || rows.at(-1)!.key < key) return rows.length;
    return firstIndex(rows.length, (i) => rows[i].key >= key);
  }

  #insert(at: number, key: string, item: Item): void {
    const row = this.#pool.hold(item).rowAt(key);
    if (at === this.#rows.length) this.#rows.push(row);
    else this.#rows.splice(at, 0, row);
    this.digests.insert(at, row.item.digest);
    this.#count(row, 1);
  }

  #release(row: Row): void {
    this.#count(row, -1);
    this.#pool.release(row.item);
  }

  #count({ key, item }: Row, sign: 1 | -1): void {
    this.rowMemory += sign * (ROW_MEMORY + key.length);
    this.itemMemory += sign * item.memory;
    this.#bytes += sign * item.size;
  }
}
