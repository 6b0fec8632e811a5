import type { WaitOptions } from "../../protocol/async/abortable.ts";
import type { DocumentName } from "../../protocol/document/document_name.ts";
import type { DID } from "../../protocol/identity/did.ts";
import { pageOf } from "../../protocol/query/page.ts";
import { PendingRows } from "../../protocol/query/pending_rows.ts";
import type { Plan } from "../../protocol/query/plan.ts";
import { queryName } from "../../protocol/query/query_name.ts";
import type { Page } from "../../protocol/query/types.ts";
import { WindowRows } from "../../protocol/query/window_rows.ts";
import type { Schema } from "../../protocol/schema/parts.ts";
import type { Core } from "../core/core.ts";
import type { DocumentEntry } from "../mirror/entries.ts";
import { ListHandle } from "./list_view.ts";
import type { LiveView } from "./live_view.ts";

/** A live page of a collection's items, which can be made longer. */
export interface LiveQuery<T> extends LiveView<Page<T>> {
  /**
   * Makes this list longer by the query's `limit`, and resolves when it shows the new items. Until then
   * it stays as it is, and live. Calls made meanwhile share that step, and at the end it does nothing.
   */
  more(options?: WaitOptions): Promise<void>;
}

/** The collection that a query is of. */
interface Source {
  readonly space: DID;
  readonly collection: DocumentName;
  readonly schema: Schema | undefined;
}

export class QueryHandle<T> extends ListHandle<Page<T>> implements LiveQuery<T> {
  readonly #source: Source;
  /** The limit that it was made with. */
  readonly #step: number;
  #plan: Plan;
  #document: { readonly space: DID; readonly name: DocumentName };

  constructor(core: Core, source: Source, plan: Plan) {
    super(core);
    this.#source = source;
    this.#step = plan.limit;
    this.#plan = plan;
    this.#document = { space: source.space, name: queryName(source.collection, plan) };
  }

  protected get document(): { readonly space: DID; readonly name: DocumentName } {
    return this.#document;
  }

  protected shape({ space, copy }: DocumentEntry): [Page<T>, boolean] {
    const plan = this.#plan;
    const options = {
      pending: space.documents.pendingRows(copy, plan, PendingRows),
      schema: this.#source.schema,
    };
    return pageOf(space.documents.windowRows(copy, plan, WindowRows), options) as [
      Page<T>,
      boolean,
    ];
  }

  /** The items of a shorter query can be shown meanwhile, but are not this one's answer. */
  protected override isComplete({ space, copy }: DocumentEntry): boolean {
    return !copy.borrowed || !space.documents.windowRows(copy, this.#plan, WindowRows).isShort;
  }

  protected longer(): [QueryHandle<T>, () => void] {
    const longer = new QueryHandle<T>(this.core, this.#source, this.#plan.longer(this.#step));
    return [longer, () => [this.#plan, this.#document] = [longer.#plan, longer.#document]];
  }
}
