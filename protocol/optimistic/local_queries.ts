import type { CountPlan } from "../count/count_plan.ts";
import type { PendingCounts } from "../count/pending_counts.ts";
import { UNMATCHED, type Version } from "../document/commit.ts";
import type { DocumentName } from "../document/document_name.ts";
import type { Json } from "../json/json.ts";
import type { Patch } from "../json/patch.ts";
import { itemOf } from "../query/items.ts";
import type { PendingRows } from "../query/pending_rows.ts";
import type { Plan } from "../query/plan.ts";
import {
  collectionOfView,
  isCountName,
  isQueryName,
  type QueryName,
  readQueryName,
} from "../query/query_name.ts";
import type { QueryWindow } from "../query/types.ts";
import type { WindowRows } from "../query/window_rows.ts";
import { isLate, LateWindow } from "./late_window.ts";
import type { OptimisticDocument } from "./optimistic_document.ts";
import type { Position } from "./position.ts";

/** What the queries need of their space's documents. */
interface Documents<D> {
  find(name: DocumentName): D | undefined;
  isWatched(document: D): boolean;
  /** Loads a document with content that is borrowed from a query. */
  lend(document: D, version: Version, value: Json | undefined): void;
  unload(document: D): void;
  /** A query's page or a count may differ, although what the server sent is the same. */
  rowsChanged(query: D): void;
}

interface OpenQuery<D> extends QueryName {
  readonly document: D;
  /** These are made when its page is first read. */
  rows?: PendingRows;
  windowRows?: WindowRows;
  /** Set while its window `isLate`. A query that borrows the window shares it. */
  late?: LateWindow;
}

interface Collection<D> {
  readonly queries: Set<OpenQuery<D>>;
  /** The same queries, by family. */
  readonly families: Map<string, Set<OpenQuery<D>>>;
  /** Its open counts, each with what is pending in it from its first read on. */
  readonly counts: Map<D, PendingCounts | undefined>;
  /** The items that have pending writes, by id. */
  readonly pending: Map<string, D>;
}

/** After so many changes that nobody has read, a window's rows are made anew at the next read. */
const MOST_UNREAD = 1_024;

/** The ids of the items that a patch to a window changes. `undefined` stands for all of them. */
const idsIn = (patch: Patch) =>
  patch.flatMap(([, [field, id]]) => field === "items" ? [id as string | undefined] : []);

/** The same query can be read through schemas that migrate differently. */
const migratesAlike = (a: Plan, b: Plan) => a.reading.versioning === b.reading.versioning;

const wasSent = (document: OptimisticDocument): boolean =>
  document.version !== undefined && !document.borrowed;

/**
 * Keeps a space's queries and items in agreement. An item's pending writes show in every query of its
 * collection. Until the server sends a document itself, an item borrows its row in a query, and a
 * query borrows the window of one that differs only in its limit.
 */
export class LocalQueries<D extends OptimisticDocument> {
  readonly #documents: Documents<D>;
  readonly #collections = new Map<DocumentName, Collection<D>>();
  readonly #queries = new Map<D, OpenQuery<D>>();
  readonly #late = new Set<OpenQuery<D>>();
  readonly #counts = new Map<D, DocumentName>();
  readonly #items = new Map<D, { readonly collection: DocumentName; readonly id: string }>();

  /** Whether a document is a query, a count or an item. */
  static concerns(name: DocumentName): boolean {
    return isQueryName(name) || isCountName(name) || itemOf(name) !== undefined;
  }

  constructor(documents: Documents<D>) {
    this.#documents = documents;
  }

  add(document: D): void {
    if (isQueryName(document.name)) {
      const query = { ...readQueryName(document.name), document };
      this.#queries.set(document, query);
      const { queries, families } = this.#collection(query.collection);
      queries.add(query);
      families.set(query.family, (families.get(query.family) ?? new Set()).add(query));
    } else if (isCountName(document.name)) {
      const collection = collectionOfView(document.name)!;
      this.#counts.set(document, collection);
      this.#collection(collection).counts.set(document, undefined);
    } else this.#items.set(document, itemOf(document.name)!);
    this.borrowFor(document);
  }

  delete(document: D): void {
    const counted = this.#counts.get(document);
    if (counted) {
      this.#counts.delete(document);
      this.#collection(counted).counts.delete(document);
      return this.#dropIfEmpty(counted);
    }
    const query = this.#queries.get(document);
    if (!query) return void this.#items.delete(document);
    this.#queries.delete(document);
    this.#late.delete(query);
    const { queries, families } = this.#collection(query.collection);
    const family = this.#familyOf(query);
    queries.delete(query);
    family.delete(query);
    if (family.size === 0) families.delete(query.family);
    this.#dropIfEmpty(query.collection);
  }

  /** Gives a document what the open queries have of it. Returns whether they have anything. */
  borrowFor(document: D): boolean {
    const query = this.#queries.get(document);
    if (query) {
      const lender = this.#longestSibling(query);
      if (!lender) return false;
      this.#setLate(query, lender.late);
      this.#documents.lend(document, lender.document.version!, lender.document.value);
      return true;
    }
    const item = this.#items.get(document);
    const queries = item && this.#collections.get(item.collection)?.queries || [];
    const lateLast = (a: OpenQuery<D>, b: OpenQuery<D>) => +!!a.late - +!!b.late;
    for (const open of this.#late.size > 0 ? [...queries].sort(lateLast) : queries) {
      const landed = open.late?.landed.get(item!.id);
      if (landed) {
        if (document.version !== UNMATCHED || document.confirmed !== landed.value) {
          this.#documents.lend(document, UNMATCHED, landed.value);
        }
        return true;
      }
      const row = wasSent(open.document) && open.document.view.at(["items", item!.id]);
      if (!row) continue;
      const [version, value] = row as QueryWindow["items"][string];
      if (document.version !== version) this.#documents.lend(document, version, value);
      return true;
    }
    return false;
  }

  /** Call it when the write at `position` has been added to its documents. */
  shown(documents: readonly D[], position: Position): void {
    if (this.#late.size === 0) return;
    for (const [late, id, document] of this.#lateOver(documents)) {
      late.shown(id, document, position);
    }
  }

  /** Call it before the write at `position` ends. Returns the items that late windows go on showing. */
  settling(
    documents: readonly D[],
    position: Position,
    verdict: { readonly version?: Version } | false,
  ): D[] | undefined {
    if (this.#late.size === 0) return undefined;
    const landed = verdict
      ? this.#lateOver(documents).map(([late, id, document]) => {
        late.applied(id, document, position, verdict.version);
        return document;
      })
      : undefined;
    for (const { late } of this.#late) late!.ended(position);
    return landed;
  }

  /** Call it after any change to a document, with the server's patch if that was the change. */
  changed(document: D, patch: Patch | undefined): void {
    const item = this.#items.get(document);
    if (item) return this.#itemChanged(document, item);
    const counted = document.version === undefined && this.#counts.get(document);
    // What was worked out from the items' confirmed values goes with a purge.
    if (counted) this.#collection(counted).counts.set(document, undefined);
    const query = this.#queries.get(document);
    if (!query) return;
    if (document.version === undefined) query.rows = undefined;
    const { pending } = this.#collection(query.collection);
    this.#setLate(query, isLate(document) ? query.late ?? new LateWindow(pending) : undefined);
    if (!patch) query.windowRows = undefined;
    for (const id of patch && query.windowRows ? idsIn(patch) : []) {
      if (id !== undefined && (query.windowRows?.unread ?? 0) < MOST_UNREAD) {
        query.windowRows?.touch(id);
      } else query.windowRows = undefined;
    }
    if (wasSent(document)) this.#windowChanged(query, patch);
  }

  // The callers of these three bring the classes, which a worker with no patterns then leaves out.

  pendingRows(document: D, plan: Plan, Rows: typeof PendingRows): PendingRows {
    const query = this.#queries.get(document)!;
    if (query.rows && migratesAlike(query.rows.plan, plan)) return query.rows;
    return query.rows = new Rows(
      plan,
      query.late?.items ?? this.#collection(query.collection).pending,
    );
  }

  pendingCounts(document: D, plan: CountPlan, Counts: typeof PendingCounts): PendingCounts {
    const { counts, pending } = this.#collection(this.#counts.get(document)!);
    const known = counts.get(document);
    if (known && migratesAlike(known.plan.filter, plan.filter)) return known;
    return counts.set(document, new Counts(plan, pending)).get(document)!;
  }

  windowRows(document: D, plan: Plan, Rows: typeof WindowRows): WindowRows {
    const query = this.#queries.get(document)!;
    if (query.windowRows && migratesAlike(query.windowRows.plan, plan)) return query.windowRows;
    return query.windowRows = new Rows(plan, document.view);
  }

  hasLongerThan(document: D): boolean {
    const query = this.#queries.get(document);
    return !!query && (this.#longestSibling(query)?.limit ?? 0) > query.limit;
  }

  #setLate(query: OpenQuery<D>, late: LateWindow | undefined): void {
    if (query.late === late) return;
    [query.late, query.rows] = [late, undefined];
    if (late) this.#late.add(query);
    else this.#late.delete(query);
  }

  /** Each item among `documents`, with each late window of its collection. */
  #lateOver(documents: readonly D[]): [LateWindow, id: string, D][] {
    return [...this.#late].flatMap(({ collection, late }) =>
      documents.flatMap((document): [LateWindow, string, D][] => {
        const item = this.#items.get(document);
        return item?.collection === collection ? [[late!, item.id, document]] : [];
      })
    );
  }

  #itemChanged(document: D, { collection: name, id }: { collection: string; id: string }): void {
    if (!document.pending && !this.#collections.get(name)?.pending.has(id)) return;
    const { pending, queries, counts } = this.#collection(name);
    if (document.pending) pending.set(id, document);
    else pending.delete(id);
    for (const query of queries) {
      query.late?.changed(id, document);
      query.rows?.touch(id);
      this.#documents.rowsChanged(query.document);
    }
    for (const [count, sums] of counts) {
      sums?.touch(id);
      this.#documents.rowsChanged(count);
    }
    this.#dropIfEmpty(name);
  }

  #windowChanged(query: OpenQuery<D>, patch: Patch | undefined): void {
    const { pending } = this.#collection(query.collection);
    for (const { document } of this.#familyOf(query)) {
      if (!wasSent(document)) this.borrowFor(document);
    }
    const ids = patch ? idsIn(patch) : [...this.#idsToVisit(query), ...pending.keys()];
    for (const id of ids) {
      const item = this.#documents.find(query.collection + id);
      if (!item || wasSent(item) || this.borrowFor(item)) continue;
      // It has left the page, perhaps by deletion. If it is watched, the server is about to say.
      if (item.borrowed && !this.#documents.isWatched(item)) this.#documents.unload(item);
    }
  }

  /** The ids in a window that may have local copies. It goes through the copies if they are fewer. */
  #idsToVisit({ document, collection, limit }: OpenQuery<D>): string[] {
    const rows = document.view.peek(["items"]) as QueryWindow["items"] | undefined ?? {};
    if (this.#items.size >= limit) return Object.keys(rows);
    return [...this.#items.values()]
      .filter((item) => item.collection === collection && Object.hasOwn(rows, item.id))
      .map(({ id }) => id);
  }

  /** Of the queries that differ from this one only in their limits, the longest that the server has sent. */
  #longestSibling(query: OpenQuery<D>): OpenQuery<D> | undefined {
    let longest: OpenQuery<D> | undefined;
    for (const other of this.#familyOf(query)) {
      if (other === query || !wasSent(other.document)) continue;
      if (!longest || other.limit > longest.limit) longest = other;
    }
    return longest;
  }

  #familyOf({ collection, family }: OpenQuery<D>): Set<OpenQuery<D>> {
    return this.#collection(collection).families.get(family)!;
  }

  #collection(name: DocumentName): Collection<D> {
    let collection = this.#collections.get(name);
    if (!collection) {
      collection = {
        queries: new Set(),
        families: new Map(),
        counts: new Map(),
        pending: new Map(),
      };
      this.#collections.set(name, collection);
    }
    return collection;
  }

  #dropIfEmpty(name: DocumentName): void {
    const { queries, counts, pending } = this.#collection(name);
    if (queries.size + counts.size + pending.size === 0) this.#collections.delete(name);
  }
}
