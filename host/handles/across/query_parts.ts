import { isAwaited, type Listing, type Subtree } from "../../../protocol/across/listing.ts";
import { isBehind, mergedPage } from "../../../protocol/across/merged_page.ts";
import { OwnWrites } from "../../../protocol/across/own_writes.ts";
import type { SpacePlans } from "../../../protocol/across/space_plans.ts";
import type { SubtreePage } from "../../../protocol/across/types.ts";
import type { DocumentName } from "../../../protocol/document/document_name.ts";
import type { DID } from "../../../protocol/identity/did.ts";
import type { Json } from "../../../protocol/json/json.ts";
import type { Plan } from "../../../protocol/query/plan.ts";
import { WindowRows } from "../../../protocol/query/window_rows.ts";
import type { Schema } from "../../../protocol/schema/parts.ts";
import type { Core } from "../../core/core.ts";
import type { DocumentEntry } from "../../mirror/entries.ts";
import { Parts } from "./parts.ts";

/** The queries of single spaces that one query across spaces is merged from. */
export class QueryParts extends Parts {
  readonly #collection: DocumentName;
  readonly #plans: SpacePlans;
  readonly #asked = new Map<DID, Plan>();
  readonly #own: OwnWrites;

  constructor(core: Core, listing: DocumentEntry, subtree: Subtree, plans: SpacePlans) {
    super(core, listing);
    this.#collection = subtree.collection;
    this.#plans = plans;
    const own = this.#own = new OwnWrites(subtree, plans);
    for (const { did, documents: { pendingWrites } } of core.mirror.spaces) {
      for (const { documents } of pendingWrites) {
        for (const copy of documents) own.changed(did, copy);
      }
    }
    listing.dropped!.add(core.mirror.copyListeners.add((space, copy, event) => {
      if (copy ? own.changed(space, copy, event) : own.purge(space)) this.changed(!copy);
      // With nobody watching, no page can flicker, and nothing else would let acknowledged rows go.
      if (own.hasLanded && listing.holds === 0) own.caughtUp();
    }));
  }

  page(schema: Schema | undefined): [SubtreePage<Json>, pending: boolean] {
    const { listing } = this;
    const windows = new Map(this.loaded.map((entry) => [entry.space.did, this.#rowsOf(entry)]));
    if (this.#own.hasLanded && !isBehind(windows, listing)) this.#own.caughtUp();
    return mergedPage(windows, { plan: this.#plans.plan, listing, own: this.#own.spaces, schema });
  }

  protected wanted({ counts }: Listing): Map<DID, DocumentName> {
    const wanted = new Map<DID, DocumentName>();
    this.#asked.clear();
    for (const [space, count] of Object.entries(counts) as [DID, number][]) {
      const plan = this.#plans.of(space, count);
      this.#asked.set(space, plan);
      wanted.set(space, this.#plans.nameOf(this.#collection, plan));
    }
    return wanted;
  }

  /** The items of a shorter query can be shown meanwhile, but are not this one's answer. */
  protected override hasAnswer(entry: DocumentEntry): boolean {
    if (!isAwaited(this.listing, entry.space.did)) return true;
    return entry.copy.known && !(entry.copy.borrowed && this.#rowsOf(entry).isShort);
  }

  #rowsOf({ space, copy }: DocumentEntry): WindowRows {
    return space.documents.windowRows(copy, this.#asked.get(space.did)!, WindowRows);
  }
}
