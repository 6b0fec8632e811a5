import { firstIndex } from "../util/first_index.ts";

/** Past this many changed items, sorting all rows again is cheaper than moving each changed row. */
const FEW = 32;

/** Rows in the order of their keys, by item id. A change recomputes only its own item's row. */
export class SortedRows<Row extends { readonly key: string }> {
  readonly #rowOf: (id: string) => Row | null | undefined;
  readonly #rows = new Map<string, Row | null>();
  #sorted: Row[] = [];
  readonly #touched: Set<string>;

  /** `rowOf` gives `null` for an item that is to be known, but has no row. */
  constructor(ids: Iterable<string>, rowOf: (id: string) => Row | null | undefined) {
    this.#rowOf = rowOf;
    this.#touched = new Set(ids);
  }

  /** Call it after an item has changed. */
  touch(id: string, exists = true): void {
    if (exists || this.#rows.has(id)) this.#touched.add(id);
    else this.#touched.delete(id);
  }

  get sorted(): readonly Row[] {
    this.#update();
    return this.#sorted;
  }

  knows(id: string): boolean {
    this.#update();
    return this.#rows.has(id);
  }

  #update(): void {
    if (this.#touched.size === 0) return;
    const isFew = this.#touched.size <= FEW;
    for (const id of this.#touched) {
      const [old, row] = [this.#rows.get(id), this.#rowOf(id)];
      if (row === undefined) this.#rows.delete(id);
      else this.#rows.set(id, row);
      if (isFew && old) this.#sorted.splice(this.#indexOf(old), 1);
      if (isFew && row) this.#sorted.splice(this.#indexOf(row), 0, row);
    }
    if (!isFew) {
      this.#sorted = [...this.#rows.values()].filter((row) => row !== null)
        .sort((a, b) => a.key < b.key ? -1 : 1);
    }
    this.#touched.clear();
  }

  #indexOf({ key }: Row): number {
    return firstIndex(this.#sorted.length, (i) => this.#sorted[i].key >= key);
  }
}
