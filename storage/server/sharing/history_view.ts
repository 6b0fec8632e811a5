import { parseGrantee } from "../../../protocol/access/grantees.ts";
import { checkCount } from "../../../protocol/input/options.ts";
import type { Json } from "../../../protocol/json/json.ts";
import type { Operation, Patch } from "../../../protocol/json/patch.ts";
import { MAX_LIST_LENGTH } from "../../../protocol/query/limits.ts";
import { GranteeHistoryReader } from "./grantee_history.ts";
import { recordOf, RECORDS_IN_A_STEP } from "./history.ts";
import type { RunStepInSpace } from "../rounds/steps.ts";
import type { ViewReader } from "./owner_view.ts";
import type { OwnerViewKind } from "./owner_views.ts";

/** How many records a task reads first after a change, which has seldom added more. */
const RECORDS_AFTER_A_CHANGE = 8;

/**
 * The view `["history", limit, grantee?]`: `{ records?, more? }`, the newest records by their positions in the
 * log, and whether there are older ones.
 */
export const HISTORY_VIEW: OwnerViewKind = {
  readersFor([limit, grantee], asker) {
    const count = checkCount(limit, "limit", MAX_LIST_LENGTH);
    if (grantee === undefined) return () => new HistoryReader(count);
    const subject = parseGrantee(grantee);
    return () => new GranteeHistoryReader(subject, { asker, limit: count });
  },
  changedIn: ({ access }) => access.map(({ space }) => space),
};

interface ReadRecord {
  readonly position: number;
  readonly record: Json;
  readonly size: number;
}

/** Records never change, so after its first read it reads only those that are new. */
class HistoryReader implements ViewReader {
  bytes = 0;
  readonly #limit: number;
  /** The size of each record that is shown, by its position, oldest first. */
  readonly #shown = new Map<number, number>();
  #newest = -Infinity;

  constructor(limit: number) {
    this.#limit = limit;
  }

  async read(runStep: RunStepInSpace): Promise<Patch> {
    const added = await this.#readNew(runStep);
    const patch: Operation[] = [];
    if (this.#shown.size + added.length > this.#limit) patch.push(["set", ["more"], true]);
    for (const { position, record, size } of added.slice(0, this.#limit).reverse()) {
      this.#shown.set(this.#newest = position, size);
      patch.push(["set", ["records", `${position}`], record]);
    }
    this.bytes -= added[this.#limit]?.size ?? 0;
    for (const [position, size] of this.#shown) {
      if (this.#shown.size <= this.#limit) break;
      this.#shown.delete(position);
      this.bytes -= size;
      patch.push(["delete", ["records", `${position}`]]);
    }
    return patch;
  }

  /** The entries after the newest that is shown, newest first, and at most one more than fit. */
  async #readNew(runStep: RunStepInSpace): Promise<ReadRecord[]> {
    const added: ReadRecord[] = [];
    let step = this.#shown.size > 0 ? RECORDS_AFTER_A_CHANGE : RECORDS_IN_A_STEP;
    for (; added.length <= this.#limit; step = RECORDS_IN_A_STEP) {
      const before = added.at(-1)?.position ?? Number.MAX_SAFE_INTEGER;
      const limit = Math.min(step, this.#limit + 1 - added.length);
      const expected = added.length + limit;
      await runStep(async ({ did }, { store }) => {
        for (const entry of await store.readHistory({ space: did, before, limit })) {
          if (entry.position <= this.#newest) break;
          const record = recordOf(entry) as unknown as Json;
          const size = JSON.stringify(record).length;
          added.push({ position: entry.position, record, size });
          this.bytes += size;
        }
      });
      if (added.length < expected) break;
    }
    return added;
  }
}
