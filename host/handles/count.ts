import { countOf } from "../../protocol/count/count_of.ts";
import type { CountPlan } from "../../protocol/count/count_plan.ts";
import { PendingCounts } from "../../protocol/count/pending_counts.ts";
import type { DocumentName } from "../../protocol/document/document_name.ts";
import type { DID } from "../../protocol/identity/did.ts";
import type { Schema } from "../../protocol/schema/parts.ts";
import type { Core } from "../core/core.ts";
import type { DocumentEntry } from "../mirror/entries.ts";
import { ViewHandle } from "./live_view.ts";

/** The collection whose items are counted. */
interface Source {
  readonly space: DID;
  readonly collection: DocumentName;
  readonly schema: Schema | undefined;
}

/** A live count. `T` is a number, or with `by` the list of counts. */
export class CountHandle<T> extends ViewHandle<T> {
  readonly #plan: CountPlan;
  readonly #schema: Schema | undefined;
  readonly #document: { readonly space: DID; readonly name: DocumentName };

  constructor(core: Core, { space, collection, schema }: Source, plan: CountPlan) {
    super(core);
    this.#plan = plan;
    this.#schema = schema;
    this.#document = { space, name: plan.nameIn(collection) };
  }

  protected get document(): { readonly space: DID; readonly name: DocumentName } {
    return this.#document;
  }

  protected shape({ space, copy }: DocumentEntry): [T, boolean] {
    const pending = space.documents.pendingCounts(copy, this.#plan, PendingCounts);
    return countOf(this.#plan, copy.view.peek([]), { pending, schema: this.#schema }) as [
      T,
      boolean,
    ];
  }
}
