import type { Grantee } from "../../../protocol/access/grantees.ts";
import type { DID } from "../../../protocol/identity/did.ts";
import type { Json } from "../../../protocol/json/json.ts";
import type { Operation, Patch } from "../../../protocol/json/patch.ts";
import type { RunStepInSpace } from "../rounds/steps.ts";
import { findEntries, recordWithSpace } from "./history.ts";
import type { ViewReader } from "./owner_view.ts";

/**
 * Follows one grantee's records in a space and its descendants. Old records come and go with the
 * descendants that the asker owns, so each read takes the whole page and sends the difference.
 */
export class GranteeHistoryReader implements ViewReader {
  readonly subject: Grantee;
  bytes = 0;
  readonly #asker: DID;
  readonly #limit: number;
  #shown = new Set<number>();
  #hasMore = false;

  constructor(subject: Grantee, { asker, limit }: { asker: DID; limit: number }) {
    this.subject = subject;
    this.#asker = asker;
    this.#limit = limit;
  }

  async read(runStep: RunStepInSpace): Promise<Patch> {
    const limit = this.#limit;
    const found = await findEntries(runStep, this.#asker, { limit, grantee: this.subject });
    const records = new Map(
      found.slice(0, limit).map((entry) => [entry.position, recordWithSpace(entry)]),
    );
    const patch: Operation[] = [];
    for (const position of this.#shown) {
      if (!records.has(position)) patch.push(["delete", ["records", `${position}`]]);
    }
    this.bytes = 0;
    for (const [position, record] of records) {
      this.bytes += JSON.stringify(record).length;
      if (this.#shown.has(position)) continue;
      patch.push(["set", ["records", `${position}`], record as unknown as Json]);
    }
    const hasMore = found.length > limit;
    if (hasMore !== this.#hasMore) patch.push(["set", ["more"], hasMore]);
    [this.#shown, this.#hasMore] = [new Set(records.keys()), hasMore];
    return patch;
  }
}
