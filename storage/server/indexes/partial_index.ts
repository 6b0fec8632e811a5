import type { Subject } from "../../../protocol/query/field.ts";
import type { Exclusion } from "../../../protocol/query/index_field.ts";
import type { Plan } from "../../../protocol/query/plan.ts";
import { indexName, type IndexRequest } from "./indexes.ts";
import { isExcluded } from "./item_keys.ts";

/** The most values that a partial index leaves out. Each write to the collection goes through them. */
const MAX_EXCLUDED = 100;
/** A scan may pass this many excluded items for each other one, and this many more. */
const FREE_FOR_EACH = 3;
const FREE = 1_000;

/**
 * A query's index without the items that its `ne` and `notIn` exclude. It serves only those values, so
 * it is built only where they are common: `status` other than "done" gets one, and `assignee` other
 * than each of a hundred people does not.
 */
export class PartialIndex {
  readonly request: IndexRequest;
  readonly #exclusions: readonly Exclusion[];
  /** How many excluded items the query's scans have passed, beyond those that are free for others. */
  #excess = 0;

  /** `whole` is the plan's own index, whose keys the partial one shares. */
  static of({ unindexed }: Plan, whole: IndexRequest): PartialIndex | undefined {
    const exclusions = unindexed.flatMap(({ excluded }) => excluded ?? []);
    const count = exclusions.reduce((sum, { keys }) => sum + keys.length, 0);
    return count > 0 && count <= MAX_EXCLUDED ? new PartialIndex(exclusions, whole) : undefined;
  }

  private constructor(exclusions: readonly Exclusion[], whole: IndexRequest) {
    const fields = [...exclusions, ...whole.fields];
    this.request = { ...whole, fields, name: indexName(whole.space.did, whole.collection, fields) };
    this.#exclusions = exclusions;
  }

  get isNeeded(): boolean {
    return this.#excess > FREE;
  }

  /** Call it with the items that the query has read from its own index. */
  scanned(items: readonly Subject[]): void {
    const excluded = items.filter((item) => this.#exclusions.some((one) => isExcluded(one, item)));
    const free = FREE_FOR_EACH * (items.length - excluded.length);
    this.#excess = Math.max(0, this.#excess + excluded.length - free);
  }
}
