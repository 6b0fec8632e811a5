import { createHash } from "node:crypto";
import { toErrorData } from "../../../protocol/errors/error_data.ts";
import { LimitError } from "../../../protocol/errors/errors.ts";
import type { DID } from "../../../protocol/identity/did.ts";
import type { Patch } from "../../../protocol/json/patch.ts";
import type { Plan } from "../../../protocol/query/plan.ts";
import { flagChanges } from "../../../protocol/query/window_flags.ts";
import type { Watch } from "../sessions/session.ts";
import { View } from "../views/view.ts";
import { heapSize } from "../../../protocol/json/heap_size.ts";
import { indexName, type IndexRequest } from "../indexes/indexes.ts";
import { PartialIndex } from "../indexes/partial_index.ts";
import { SearchPlan } from "../search/search_plan.ts";
import type { LiveCollection } from "./live_collection.ts";
import {
  type ItemPatches,
  patchBetween,
  patchFromVersions,
  type ShownPage,
  textOf,
  versionOf,
} from "./page_changes.ts";
import { ResultWindow } from "./window.ts";

/** What an open query takes besides its rows: for itself, and for each combination of `in` values. */
const VIEW_MEMORY = 4_000;
const PREFIX_MEMORY = 600;
/** What each word of a search takes. */
const WORD_MEMORY = 300;
/** A query's values are kept in its name, in its plan and as sort keys. */
const QUERY_COPIES = 4;

const NO_PAGE: ShownPage = { rows: [], more: false, flags: {} };

/** What windows give a view to show, with the digests of its rows and the bytes of their JSON. */
export interface Content extends ShownPage {
  readonly digests: readonly Uint8Array[];
  readonly bytes: number;
}

/** What a query needs of whoever opened it. */
export interface Owner {
  readonly maxBytes: number;
  /** Given to its window. */
  readonly enoughBytes?: number;
  /** It has lost a watcher, and has others. */
  watcherLeft(view: QueryView): void;
  closed(view: QueryView): void;
}

/** A live query. Those who watch it are sent what enters, leaves or changes in its page. */
export class QueryView extends View {
  readonly collection: LiveCollection;
  /** A query with a `search` does not read this index, but commits find it by the same fields. */
  readonly index: IndexRequest;
  readonly partial: PartialIndex | undefined;
  readonly search: SearchPlan | undefined;
  readonly window: ResultWindow;
  /** A hash that is the same for all queries that differ only in their limits. */
  readonly list: string;
  /** One of its watchers. The work of filling it and its memory count as theirs. */
  principal: DID;
  /** Whether its window is being filled by tasks. It follows commits meanwhile, with a short page. */
  override loading = true;
  isOpen = true;
  readonly #owner: Owner;
  readonly #fixedMemory: number;
  #shown = NO_PAGE;

  constructor(collection: LiveCollection, plan: Plan, principal: DID, owner: Owner) {
    super();
    const { space, key, pool } = this.collection = collection;
    const fields = [...plan.equal, ...plan.order];
    this.index = { space, collection: key, fields, name: indexName(space.did, key, fields) };
    this.partial = PartialIndex.of(plan, this.index);
    this.search = plan.search && new SearchPlan(plan);
    this.window = new ResultWindow(plan, pool, owner.enoughBytes);
    this.list = createHash("sha256").update(JSON.stringify({ ...plan.query as object, limit: 0 }))
      .digest("base64");
    this.principal = principal;
    this.#owner = owner;
    this.#fixedMemory = plan.prefixes.reduce(
      (sum, { length }) => sum + PREFIX_MEMORY + length,
      VIEW_MEMORY + QUERY_COPIES * heapSize(plan.query) +
        WORD_MEMORY * (plan.search?.weight ?? 0),
    );
  }

  /** Those in the store that it may read. */
  get storedIndexes(): readonly IndexRequest[] {
    return this.search ? [] : [this.index, ...this.partial ? [this.partial.request] : []];
  }

  /** The view that shows its window. */
  get root(): QueryView {
    return this;
  }

  /** The views whose windows it shows. */
  get parts(): readonly QueryView[] {
    return [this];
  }

  get servedIn(): DID | undefined {
    return this.firstSession?.peer.isServing ? this.collection.space.did : undefined;
  }

  /** The memory that it shares with no other query. */
  get ownMemory(): number {
    return this.#fixedMemory + this.window.rowMemory;
  }

  get sharedMemory(): number {
    return this.window.itemMemory;
  }

  /** Fails it if its page is too large. Returns whether it is still open. */
  checkSize(): boolean {
    const { maxBytes: max } = this.#owner;
    const { pageBytes, rows, plan } = this.window;
    if (pageBytes > max && Math.min(rows.length, plan.limit) > 1) {
      const message = `The query's page is larger than ${max} bytes: lower its limit`;
      this.fail(toErrorData(new LimitError(message, { code: "queryBytes", max })));
    }
    return this.isOpen;
  }

  /** Brings what is shown in line with the window. */
  publish(patches: ItemPatches = new Map()): void {
    if (!this.checkSize() || (this.isIncomplete && this.version === undefined)) return;
    const content = this.content();
    if (!content) return this.markBehind();
    const { digests, bytes, ...page } = content;
    const before = this.#shown;
    this.#shown = page;
    this.bytes = bytes;
    const version = versionOf(digests, page);
    if (version === this.version) return this.deliverToWaiting();
    this.announce(this.version === undefined ? [] : patchBetween(before, page, patches), version);
  }

  /** Tells its watchers only that their page is out of date, which takes no time. */
  markBehind(): void {
    if (this.version === undefined || this.#shown.flags.filling) return;
    const { flags } = this.#shown;
    this.#shown = { ...this.#shown, flags: { ...flags, filling: true } };
    this.announce(flagChanges(flags, this.#shown.flags), `${this.version}-`);
  }

  override drop(watch: Watch): void {
    super.drop(watch);
    if (!this.isOpen) return;
    for (const part of this.parts) {
      part.principal = this.firstSession!.actor.principal;
      this.#owner.watcherLeft(part);
    }
  }

  /** What there is to show, or `undefined` if that must wait for a window to be filled. */
  protected content(): Content | undefined {
    const { rows: all, isShort, digests, pageBytes, plan: { limit } } = this.window;
    const { newest = 1 } = this.collection;
    const rows = all.slice(0, limit);
    return {
      rows,
      more: all.length > limit || isShort,
      flags: {
        ...isShort && all.length === limit && { filling: true },
        ...newest > 1 && { newest },
      },
      digests: [digests.first(rows.length)],
      bytes: pageBytes,
    };
  }

  protected stop(): void {
    if (!this.isOpen) return;
    this.#shown = NO_PAGE;
    for (const part of this.parts) {
      part.isOpen = false;
      part.window.clear();
      this.#owner.closed(part);
    }
  }

  protected override text(): string {
    return textOf(this.#shown);
  }

  protected override differenceFor({ parts }: Watch): Patch | undefined {
    return parts && patchFromVersions(parts, this.#shown);
  }
}
