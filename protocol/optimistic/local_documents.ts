import type { CountPlan } from "../count/count_plan.ts";
import type { PendingCounts } from "../count/pending_counts.ts";
import type { Version, Write } from "../document/commit.ts";
import type { DocumentName } from "../document/document_name.ts";
import { equal } from "../json/diff.ts";
import type { Json } from "../json/json.ts";
import type { Patch } from "../json/patch.ts";
import type { PendingRows } from "../query/pending_rows.ts";
import type { Plan } from "../query/plan.ts";
import type { WindowRows } from "../query/window_rows.ts";
import { LocalQueries } from "./local_queries.ts";
import type { OptimisticDocument } from "./optimistic_document.ts";
import { hasIndexes } from "./pending_patch.ts";
import { ByPosition, type Position } from "./position.ts";

/** What happened to a local copy. */
export type DocumentEvent =
  /** The confirmed value was replaced: by the server's, or by one borrowed from a query. */
  | { readonly kind: "loaded" }
  /** The confirmed value took someone else's patch. */
  | { readonly kind: "changed"; readonly patch: Patch }
  /** A pending write was added after all the others. */
  | { readonly kind: "written"; readonly patch: Patch }
  /** A pending write was acknowledged. The value is as it was. */
  | { readonly kind: "acknowledged" }
  /** Anything else after which the value may differ, such as a rollback or a purge. */
  | {
    readonly kind: "local";
    /** A write was acknowledged that had moved, was resent, or whose document is not loaded. */
    readonly isApplied?: true;
  };

const NONE: readonly never[] = [];
const LOADED: DocumentEvent = { kind: "loaded" };
const ACKNOWLEDGED: DocumentEvent = { kind: "acknowledged" };
export const LOCAL: DocumentEvent = { kind: "local" };
const APPLIED: DocumentEvent = { kind: "local", isApplied: true };

/** What the replica and the mirror each add to their documents. */
export interface DocumentKeeper<D> {
  create(name: DocumentName): D;
  /** Whether it is being kept current. Otherwise it lasts only as long as its pending writes. */
  isWatched(document: D): boolean;
  changed(document: D, event: DocumentEvent): void;
}

/** A write that the server has not answered, with the document of each of its parts. */
export interface PendingWrite<D> {
  readonly position: Position;
  readonly writes: readonly Write[];
  readonly documents: readonly D[];
  /** Its number in the session, once the replica has sent it. */
  commit?: number;
}

/**
 * One space's local copies and pending writes. The worker has the original. The host has a second,
 * which it keeps equal by making the same calls, so that both show the same in cells and queries.
 */
export class LocalDocuments<D extends OptimisticDocument> {
  readonly #keeper: DocumentKeeper<D>;
  readonly #documents = new Map<DocumentName, D>();
  /** Not a `Map`, for the reason that `Numbered` gives. */
  #pending: ByPosition<PendingWrite<D>> | undefined;
  /** Made at the first query or item, which most spaces never have. */
  #queries: LocalQueries<D> | undefined;

  constructor(keeper: DocumentKeeper<D>) {
    this.#keeper = keeper;
  }

  get size(): number {
    return this.#documents.size;
  }

  all(): Iterable<D> {
    return this.#documents.values();
  }

  find(name: DocumentName): D | undefined {
    return this.#documents.get(name);
  }

  /** A document's copy. A new one starts with what an open query has of it. */
  use(name: DocumentName): D {
    let document = this.#documents.get(name);
    if (document) return document;
    this.#documents.set(name, document = this.#keeper.create(name));
    if (LocalQueries.concerns(name)) (this.#queries ??= this.#newQueries()).add(document);
    return document;
  }

  /** Call it when a document is no longer watched. */
  release(document: D): void {
    if (!document.pending) return this.#forget(document);
    document.unload();
    this.#queries?.borrowFor(document);
    this.#changed(document, LOCAL);
  }

  load(document: D, version: Version, value: Json | undefined, borrowed = false): void {
    document.load(version, value, borrowed);
    this.#changed(document, LOADED);
  }

  change(document: D, version: Version, patch: Patch): void {
    document.change(version, patch);
    this.#changed(document, { kind: "changed", patch });
  }

  unload(document: D): void {
    document.unload();
    this.#changed(document, LOCAL);
  }

  /** Forgets all that the server sent. Returns whether there was anything. */
  purge(): boolean {
    const loaded = [...this.#documents.values()].filter(({ version }) => version !== undefined);
    // All go first, so that none borrows from another.
    for (const document of loaded) document.unload();
    for (const document of loaded) this.#changed(document, LOCAL);
    return loaded.length > 0;
  }

  pendingAt(position: Position): PendingWrite<D> | undefined {
    return this.#pending?.find(position);
  }

  get pendingWrites(): readonly PendingWrite<D>[] {
    return this.#pending?.toArray() ?? [];
  }

  /** Shows the write at `position`, in place of an earlier run's. Returns whether that changed anything. */
  show(position: Position, writes: readonly Write[]): boolean {
    const before = this.pendingAt(position);
    // The same indexes may mean other items in a later run.
    const isSame = before
      ? !writes.some(([, patch]) => hasIndexes(patch)) &&
        equal(before.writes as Json, writes as Json)
      : writes.length === 0;
    if (isSame) return false;
    const replaced = before?.documents ?? NONE;
    for (const document of replaced) document.settlePending(position, undefined);
    const documents = new Array<D>(writes.length);
    const events = new Array<DocumentEvent>(writes.length);
    for (let i = 0; i < writes.length; i++) documents[i] = this.use(writes[i][0]);
    for (let i = 0; i < writes.length; i++) {
      const patch = writes[i][1];
      const isLatest = documents[i].addPending(position, patch, writes[i][2]);
      events[i] = isLatest && !before ? { kind: "written", patch } : LOCAL;
    }
    this.#queries?.shown(documents, position);
    const write = { position, writes, documents, commit: undefined };
    if (before) Object.assign(before, write);
    else (this.#pending ??= new ByPosition()).insert(write);
    for (let i = 0; i < writes.length; i++) this.#changed(documents[i], events[i]);
    for (const document of replaced) this.#settled(document, LOCAL);
    return true;
  }

  /** Ends the write at `position`: see `OptimisticDocument.settlePending`. Returns it, if it showed. */
  settle(
    position: Position,
    version: Version | undefined,
    isApplied = false,
  ): PendingWrite<D> | undefined {
    const write = this.#pending?.remove(position);
    if (!write) return undefined;
    const { documents } = write;
    const events = new Array<DocumentEvent>(documents.length);
    const other = version || isApplied ? APPLIED : LOCAL;
    const landed = this.#queries?.settling(documents, position, other === APPLIED && { version });
    for (let i = 0; i < documents.length; i++) {
      events[i] = documents[i].settlePending(position, version) ? ACKNOWLEDGED : other;
    }
    for (const document of landed ?? NONE) {
      const lacksWrite = document.version === undefined || (document.borrowed && !version);
      if (lacksWrite) this.#queries!.borrowFor(document);
    }
    for (let i = 0; i < documents.length; i++) this.#settled(documents[i], events[i]);
    return write;
  }

  /** What the pending writes do to the result of a query that is in use. */
  pendingRows(query: D, plan: Plan, Rows: typeof PendingRows): PendingRows {
    return this.#queries!.pendingRows(query, plan, Rows);
  }

  /** What the pending writes add to a count that is in use. */
  pendingCounts(count: D, plan: CountPlan, Counts: typeof PendingCounts): PendingCounts {
    return this.#queries!.pendingCounts(count, plan, Counts);
  }

  /** The rows of a query's window, which must be known. */
  windowRows(query: D, plan: Plan, Rows: typeof WindowRows): WindowRows {
    return this.#queries!.windowRows(query, plan, Rows);
  }

  /** Whether an open query has all that this one has, and more. */
  hasLongerThan(query: D): boolean {
    return !!this.#queries?.hasLongerThan(query);
  }

  #settled(document: D, event: DocumentEvent): void {
    this.#changed(document, event);
    if (!document.pending && !this.#keeper.isWatched(document)) this.#forget(document);
  }

  #forget(document: D): void {
    if (this.#documents.get(document.name) !== document) return;
    this.#documents.delete(document.name);
    this.#queries?.delete(document);
  }

  #changed(document: D, event: DocumentEvent): void {
    this.#queries?.changed(document, event.kind === "changed" ? event.patch : undefined);
    this.#keeper.changed(document, event);
  }

  #newQueries(): LocalQueries<D> {
    return new LocalQueries({
      find: (name) => this.find(name),
      isWatched: (document) => this.#keeper.isWatched(document),
      lend: (document, version, value) => this.load(document, version, value, true),
      unload: (document) => this.unload(document),
      rowsChanged: (query) => this.#keeper.changed(query, LOCAL),
    });
  }
}
