import type { KeyRange } from "../../../protocol/query/key_range.ts";

interface Span<T> {
  readonly member: T;
  readonly from: string;
  to: string;
  /** The furthest end in the part of the sorted list whose middle it is. */
  furthest: string;
}

/** Members with a range of keys each. Finding those that hold a key takes logarithmic time for each. */
export class RangeSet<T> {
  readonly #spans = new Map<T, Span<T>>();
  /** By their starts. Both this and their `furthest` are made again at the first search after a change. */
  #sorted: Span<T>[] | undefined;
  #isMeasured = false;

  get size(): number {
    return this.#spans.size;
  }

  /** Adds a member, or moves the end of its range. */
  set(member: T, [from, to]: KeyRange): void {
    const span = this.#spans.get(member);
    if (span?.to === to) return;
    this.#isMeasured = false;
    if (span) return void (span.to = to);
    this.#spans.set(member, { member, from, to, furthest: to });
    this.#sorted = undefined;
  }

  delete(member: T): void {
    if (!this.#spans.delete(member)) return;
    this.#sorted = undefined;
    this.#isMeasured = false;
  }

  /** Adds to `found` the members whose ranges hold `key`. */
  collect(key: string, found: Set<T>): void {
    const spans = this.#sorted ??= [...this.#spans.values()]
      .sort((a, b) => a.from < b.from ? -1 : +(a.from > b.from));
    if (!this.#isMeasured) measure(spans, 0, spans.length);
    this.#isMeasured = true;
    const search = (low: number, high: number) => {
      const middle = (low + high) >>> 1;
      if (low === high || spans[middle].furthest <= key) return;
      search(low, middle);
      if (spans[middle].from > key) return;
      if (key < spans[middle].to) found.add(spans[middle].member);
      search(middle + 1, high);
    };
    search(0, spans.length);
  }
}

function measure(spans: Span<unknown>[], low: number, high: number): string {
  if (low === high) return "";
  const middle = (low + high) >>> 1;
  const [left, right] = [measure(spans, low, middle), measure(spans, middle + 1, high)];
  const below = left > right ? left : right;
  return spans[middle].furthest = below > spans[middle].to ? below : spans[middle].to;
}
