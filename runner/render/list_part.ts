import { reconcile, unmount } from "./reconcile.ts";
import type { Context, Part } from "./render_tree.ts";
import { type Child, type RowProps, Rows, VNode } from "./vnode.ts";

interface Entry {
  readonly key: unknown;
  readonly part: Part;
}

const Row = (
  { show, item, index }: {
    show: (item: unknown, index: unknown) => Child;
    item: unknown;
    index: unknown;
  },
) => show(item, index);

/**
 * An array of children, or the rows of a `For`. An update reconciles only the range that changed.
 */
export class ListPart implements Part {
  readonly #context: Context;
  /** An empty text node that marks the end of the list. */
  readonly #end: Part;
  #items: readonly unknown[] = [];
  #rows: RowProps | undefined;
  #entries: Entry[] = [];

  constructor(list: unknown, context: Context, before: number) {
    this.#context = context;
    this.#end = context.mount("", context, before);
    this.update(list);
  }

  get first(): number {
    return (this.#entries[0]?.part ?? this.#end).first;
  }

  update(list: unknown): boolean {
    if (!Array.isArray(list) && !(list instanceof Rows)) return false;
    const [old, oldRows] = [this.#items, this.#rows];
    const items = this.#items = list instanceof Rows ? list.items : list;
    const rows = this.#rows = list instanceof Rows ? list.props : undefined;
    const comparable = rows?.children === oldRows?.children
      ? Math.min(old.length, items.length)
      : 0;
    // A row function that takes an index must run again when the index shifts.
    const shifted = old.length !== items.length && (rows?.children.length ?? 0) > 1;
    let start = 0;
    let end = 0;
    while (start < comparable && old[start] === items[start]) start++;
    while (
      !shifted && start + end < comparable &&
      old[old.length - 1 - end] === items[items.length - 1 - end]
    ) end++;
    const children = Array.from(
      { length: items.length - end - start },
      (_, i) => this.#childAt(start + i),
    );
    const after = (this.#entries[old.length - end]?.part ?? this.#end).first;
    const middle = this.#rearrange(this.#entries.slice(start, old.length - end), children, after);
    if (old.length === items.length) {
      middle.forEach((entry, i) => this.#entries[start + i] = entry);
    } else {
      const tail = this.#entries.slice(old.length - end);
      this.#entries = this.#entries.slice(0, start).concat(middle, tail);
    }
    return true;
  }

  nodes(): number[] {
    return [...this.#entries.flatMap(({ part }) => part.nodes()), this.#end.first];
  }

  dispose(): void {
    for (const { part } of this.#entries) part.dispose();
  }

  #childAt(index: number): unknown {
    const item = this.#items[index] as never;
    if (!this.#rows) return item;
    const { children: show, by } = this.#rows;
    return new VNode(Row, { show, item, index: show.length > 1 ? index : undefined }, by?.(item));
  }

  /** Turns `old` into entries for `children`, which end ahead of the node `after`. */
  #rearrange(old: Entry[], children: unknown[], after: number): Entry[] {
    const context = this.#context;
    // Children with the same key, or with none, are matched in order.
    const waiting = Map.groupBy(old.map((_, i) => old.length - 1 - i), (i) => old[i].key);
    const keys = children.map((child) => child instanceof VNode ? child.key : undefined);
    const sources = keys.map((key) => waiting.get(key)?.pop());
    for (const unused of waiting.values()) for (const i of unused) unmount(old[i].part, context);

    // A moved node loses its focus, so as many nodes as possible stay where they are.
    const staying = longestIncreasing(sources);
    const anchors: number[] = [];
    for (let i = children.length - 1; i >= 0; i--) {
      anchors[i] = after;
      if (staying.has(i)) after = old[sources[i]!].part.first;
    }
    return children.map((child, i) => {
      const source = sources[i];
      if (source === undefined) {
        return { key: keys[i], part: context.mount(child, context, anchors[i]) };
      }
      const { part } = old[source];
      if (!staying.has(i)) {
        for (const node of part.nodes()) {
          context.tree.emit(["move", node, context.parent, anchors[i]]);
        }
      }
      return { key: keys[i], part: reconcile(part, child, context) };
    });
  }
}

/** The indexes of a longest increasing subsequence. */
function longestIncreasing(values: (number | undefined)[]): Set<number> {
  const ends: number[] = [];
  const previous: number[] = [];
  values.forEach((value, index) => {
    if (value === undefined) return;
    let [low, high] = [0, ends.length];
    while (low < high) {
      const middle = (low + high) >> 1;
      if (values[ends[middle]]! < value) low = middle + 1;
      else high = middle;
    }
    previous[index] = ends[low - 1];
    ends[low] = index;
  });
  const indexes = new Set<number>();
  for (let index = ends.at(-1); index !== undefined; index = previous[index]) {
    indexes.add(index);
  }
  return indexes;
}
