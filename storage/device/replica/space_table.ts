import { firstIndex } from "../../../protocol/util/first_index.ts";
import { type Block, encodeBlock, type Line } from "./block.ts";
import { type BlockRef, blocksOf, type TableRefs } from "./layout.ts";
import type { ReplicaStore } from "./replica_store.ts";

/** The characters in a page. Chromium moves a value of more than 64 KiB to a file of its own. */
export const PAGE = 48 << 10;
/** The most characters in a page that has several lines. */
const MAX_SHARED_PAGE = 1.25 * PAGE;
/** Past this many logs they are joined, and past this many characters they are merged into the pages. */
const MAX_LOGS = 16;
const MAX_LOG_BYTES = 96 << 10;

/** A page has the names from its `first` up to the next page's. */
interface Page {
  readonly first: string;
  readonly ref: BlockRef;
}

/** Where a table's new blocks go. */
export interface BlockSink {
  readonly revision: number;
  readonly blocks: Map<string, string | undefined>;
}

const sum = (refs: readonly BlockRef[]): number => refs.reduce((all, [, size]) => all + size, 0);
const hasOneLine = ([, size]: BlockRef): boolean => size > MAX_SHARED_PAGE;
const sizeOf = ([name, text]: Line): number => JSON.stringify(name).length + text.length + 2;
const byName = (a: Line, b: Line): number => a[0] < b[0] ? -1 : 1;

export function bytesOf({ index, pageBytes = 0, logs = [] }: TableRefs): number {
  return (index?.[1] ?? 0) + pageBytes + sum(logs);
}

/** Each index that has been parsed. */
const pagesByIndex = new WeakMap<Block, Page[]>();

/**
 * One space's texts by name. They are packed into pages in the order of their names, which an index
 * lists. A small change is only appended as a log. Use it within one run of a `ReplicaStore`'s reader.
 */
export class SpaceTable {
  readonly #store: ReplicaStore;
  readonly #prefix: string;
  readonly #refs: TableRefs;
  #logs: Block[] | undefined;
  #pages: Page[] | undefined;

  constructor(store: ReplicaStore, key: string, refs: TableRefs = {}) {
    this.#store = store;
    this.#prefix = blocksOf(key);
    this.#refs = refs;
  }

  get(name: string): string | undefined {
    const pages = this.#readPages();
    const logged = this.#readLogs().findLast((log) => log.has(name));
    if (logged) return logged.get(name) || undefined;
    return pages.length > 0 ? this.#read(pages[pageOf(pages, name)].ref).get(name) : undefined;
  }

  /** The names that start with `prefix`, in no order. */
  names(prefix: string): Set<string> {
    const pages = this.#readPages();
    const blocks = pages.slice(pageOf(pages, prefix))
      .filter(({ first, ref }, i) => first.startsWith(prefix) || (i === 0 && !hasOneLine(ref)))
      .map(({ ref }) => this.#read(ref));
    const names = new Set<string>();
    for (const block of [...blocks, ...this.#readLogs()]) {
      for (const name of block.keys()) if (name.startsWith(prefix)) names.add(name);
    }
    return names;
  }

  /** The table with `changes`, in which an empty text removes a name. */
  with(changes: Block, sink: BlockSink): TableRefs {
    const { index, pageBytes, logs = [] } = this.#refs;
    if (changes.size === 0) return { index, pageBytes, logs };
    let size = sum(logs);
    for (const line of changes) size += sizeOf(line);
    if (size <= MAX_LOG_BYTES && logs.length < MAX_LOGS) {
      return { index, pageBytes, logs: [...logs, this.#add(changes, sink)] };
    }
    const joined = this.#takeLogs(changes, sink);
    if (size <= MAX_LOG_BYTES) return { index, pageBytes, logs: [this.#add(joined, sink)] };
    return this.#indexed(this.#merge(joined, sink), sink);
  }

  /** The table without the pages that were written longest ago, so that it has at most `bytes`. */
  within(bytes: number, sink: BlockSink): TableRefs {
    const pages = this.#merge(this.#takeLogs(new Map(), sink), sink);
    const age = ({ ref }: Page) => parseInt(ref[0]);
    const dropped = new Set<Page>();
    for (const page of pages.toSorted((a, b) => age(b) - age(a))) {
      const size = page.ref[1] + page.first.length + 32;
      if (size <= bytes) bytes -= size;
      else dropped.add(page);
    }
    for (const { ref } of dropped) this.#remove(ref, sink);
    return this.#indexed(pages.filter((page) => !dropped.has(page)), sink);
  }

  #takeLogs(changes: Block, sink: BlockSink): Block {
    const logs = this.#readLogs();
    for (const ref of this.#refs.logs ?? []) this.#remove(ref, sink);
    return logs.length > 0 ? new Map([...logs, changes].flatMap((block) => [...block])) : changes;
  }

  /** Rewrites the pages that `changes` fall in, and returns all pages. */
  #merge(changes: Block, sink: BlockSink): Page[] {
    const pages = this.#readPages();
    const groups = Map.groupBy(changes, ([name]) => pageOf(pages, name));
    const old = new Map([...groups.keys()].map((i) => [i, pages[i] && this.#read(pages[i].ref)]));
    if (!this.#store.lacksNothing) return [];
    return Array.from({ length: Math.max(1, pages.length) }, (_, i) => {
      const group = groups.get(i);
      if (!group) return pages[i] ?? [];
      if (pages[i]) this.#remove(pages[i].ref, sink);
      const lines = [...old.get(i) ?? []].filter(([name]) => !changes.has(name)).concat(group);
      return cut(lines.filter(([, text]) => text).sort(byName))
        .map((part): Page => ({ first: part[0][0], ref: this.#add(part, sink) }));
    }).flat();
  }

  #indexed(pages: readonly Page[], sink: BlockSink): TableRefs {
    if (this.#refs.index) this.#remove(this.#refs.index, sink);
    if (pages.length === 0) return {};
    const index = this.#add(pages.map(({ first, ref }) => [first, ref.join(" ")]), sink);
    return { index, pageBytes: sum(pages.map(({ ref }) => ref)) };
  }

  #add(lines: Iterable<Line>, { revision, blocks }: BlockSink): BlockRef {
    const [id, text] = [`${revision}.${blocks.size}`, encodeBlock(lines)];
    blocks.set(this.#prefix + id, text);
    return [id, text.length];
  }

  #remove([id]: BlockRef, { blocks }: BlockSink): void {
    blocks.set(this.#prefix + id, undefined);
  }

  #read([id]: BlockRef): Block {
    return this.#store.block(this.#prefix + id) ?? NOTHING;
  }

  #readLogs(): Block[] {
    return this.#logs ??= this.#refs.logs?.map((ref) => this.#read(ref)) ?? [];
  }

  #readPages(): Page[] {
    if (this.#pages) return this.#pages;
    const index = this.#refs.index ? this.#read(this.#refs.index) : NOTHING;
    this.#pages = pagesByIndex.get(index) ?? [...index].map(([first, text]) => {
      const [id, size] = text.split(" ");
      return { first, ref: [id, Number(size)] };
    });
    pagesByIndex.set(index, this.#pages);
    return this.#pages;
  }
}

const NOTHING: Block = new Map();

function pageOf(pages: readonly Page[], name: string): number {
  return Math.max(0, firstIndex(pages.length, (i) => pages[i].first > name) - 1);
}

/** Cuts lines into pages of about equal size. A line that is longer than a page gets its own. */
function cut(lines: readonly Line[]): Line[][] {
  const total = lines.reduce((all, line) => all + sizeOf(line), 0);
  const target = total / Math.ceil(total / PAGE);
  const parts: Line[][] = [];
  let size = Infinity;
  for (const line of lines) {
    if (size >= target || size + sizeOf(line) > MAX_SHARED_PAGE) {
      parts.push([]);
      size = 0;
    }
    parts.at(-1)!.push(line);
    size += sizeOf(line);
  }
  return parts;
}
