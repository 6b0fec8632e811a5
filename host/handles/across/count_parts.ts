import { CountSum } from "../../../protocol/across/count_sum.ts";
import type { Listing } from "../../../protocol/across/listing.ts";
import { countOf } from "../../../protocol/count/count_of.ts";
import type { CountPlan } from "../../../protocol/count/count_plan.ts";
import { PendingCounts } from "../../../protocol/count/pending_counts.ts";
import type { DocumentName } from "../../../protocol/document/document_name.ts";
import type { DID } from "../../../protocol/identity/did.ts";
import { checkVersions } from "../../../protocol/query/page.ts";
import type { WindowFlags } from "../../../protocol/query/types.ts";
import type { Schema } from "../../../protocol/schema/parts.ts";
import type { Core } from "../../core/core.ts";
import type { DocumentEntry } from "../../mirror/entries.ts";
import { Parts } from "./parts.ts";

/** The counts of single spaces that one count across spaces is the sum of. */
export class CountParts extends Parts {
  readonly #name: DocumentName;
  readonly #plan: CountPlan;
  readonly #sum: CountSum;
  /** The state of each count that is in the sum. */
  readonly #summed = new Map<DocumentEntry, { revision: number; isPending: boolean }>();

  constructor(core: Core, listing: DocumentEntry, collection: DocumentName, plan: CountPlan) {
    super(core, listing);
    this.#name = plan.nameIn(collection);
    this.#plan = plan;
    this.#sum = new CountSum(plan);
  }

  value(schema: Schema | undefined): [unknown, pending: boolean] {
    const loaded = new Set(this.loaded);
    let isPending = !this.isComplete;
    this.#leaveOut((entry) => !loaded.has(entry));
    for (const entry of loaded) {
      const { space, copy, revision } = entry;
      if (schema) checkVersions(copy.view.peek([]) as WindowFlags, schema);
      if (this.#summed.get(entry)?.revision !== revision) {
        const pending = space.documents.pendingCounts(copy, this.#plan, PendingCounts);
        const [count, isPending] = countOf(this.#plan, copy.view.peek([]), { pending });
        this.#sum.set(space.did, count);
        this.#summed.set(entry, { revision, isPending });
      }
      isPending ||= this.#summed.get(entry)!.isPending;
    }
    return [this.#sum.value, isPending];
  }

  protected wanted({ counts }: Listing): Map<DID, DocumentName> {
    return new Map(Object.keys(counts).map((space) => [space as DID, this.#name]));
  }

  protected override changed(purges: boolean): void {
    if (purges) this.#leaveOut(({ copy }) => !copy.known);
    super.changed(purges);
  }

  #leaveOut(isGone: (entry: DocumentEntry) => boolean): void {
    for (const entry of this.#summed.keys().filter(isGone)) {
      this.#sum.set(entry.space.did);
      this.#summed.delete(entry);
    }
  }
}
