import type { WaitOptions } from "../../protocol/async/abortable.ts";
import { systemClock } from "../../protocol/async/clock.ts";
import type { DID } from "../../protocol/identity/did.ts";
import type { DocumentName } from "../../protocol/document/document_name.ts";
import { checkOptions, checkSchema } from "../../protocol/input/options.ts";
import type { Patch } from "../../protocol/json/patch.ts";
import { collectionName, itemDocumentId, newItem, orderedId } from "../../protocol/query/items.ts";
import { pageOf, type PendingItem, queryName } from "../../protocol/query/page.ts";
import { Plan } from "../../protocol/query/plan.ts";
import type { Page, Query, QueryWindow } from "../../protocol/query/types.ts";
import type { Schema } from "../../protocol/schema/parts.ts";
import { type Cell, CellHandle } from "./cell.ts";
import type { Core } from "../core/core.ts";
import { placeOf } from "../writes/cell_address.ts";
import { type LiveView, ViewHandle } from "./live_view.ts";

/** Which instance of a collection it is, and what its items hold. */
export interface CollectionOptions<T> {
  /** Checks each item that is read or written, and gives the collection its type. */
  readonly schema?: Schema<T>;
  /** Default `"space"`. With `"user"`, each principal has their own. */
  readonly scope?: "space" | "user";
}

/** Many documents of one kind. */
export interface Collection<T = unknown, Input = T> {
  /** The space that it lives in. */
  readonly space: DID;
  /** Its name there. */
  readonly name: string;
  /** Stores a new item, with its schema's defaults. It shows in queries at once, and this resolves with its id when it is durable. */
  add(value: Input, options?: WaitOptions): Promise<string>;
  /** An item's document. Setting one that is absent adds it, and deleting it removes it. */
  cell(id: string): Cell<T>;
  /** A live page of items. Only that page is synced. */
  query(query?: Query<T>): LiveView<Page<T>>;
}

export class CollectionHandle<T> implements Collection<T> {
  readonly space: DID;
  readonly name: string;
  readonly #core: Core;
  readonly #options: CollectionOptions<T>;
  readonly #prefix: DocumentName;

  constructor(
    core: Core,
    { space, name }: { space: DID; name: string },
    options: CollectionOptions<T> = {},
  ) {
    checkOptions(options, ["schema", "scope"], "collection");
    if (options.schema !== undefined) checkSchema(options.schema);
    this.space = space;
    this.name = name;
    this.#core = core;
    this.#options = options;
    this.#prefix = collectionName(name, options.scope);
  }

  add(value: T, options?: WaitOptions): Promise<string> {
    const { writes } = this.#core;
    const { space } = this;
    const { schema, scope = "space" } = this.#options;
    const id = orderedId(systemClock);
    return writes.start(
      { kind: "add", space, id: itemDocumentId(this.#prefix, id), scope, path: [], value },
      options,
      ({ resolve, reject }) => {
        const patch: Patch = [["set", [], newItem(value, schema)]];
        writes.commitInOrder(space, { writes: [[this.#prefix + id, patch]] }, {
          resolve: () => resolve(id),
          reject,
        });
      },
    );
  }

  cell(id: string): Cell<T> {
    return new CellHandle(
      this.#core,
      placeOf(this.space, itemDocumentId(this.#prefix, id), this.#options),
    );
  }

  query(query?: Query<T>): LiveView<Page<T>> {
    const plan = new Plan(query);
    const { schema } = this.#options;
    return new ViewHandle(this.#core, {
      space: this.space,
      name: queryName(this.#prefix, plan),
      shape: (window, { space }) => {
        const pending = space.queries.pendingIn(this.#prefix).values().map((
          { copy, waiting },
        ): PendingItem => waiting ? [copy, waiting] : [copy]);
        return pageOf(plan, window as QueryWindow, { pending, schema }) as [Page<T>, boolean];
      },
    });
  }
}
