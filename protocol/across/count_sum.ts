import { listOf } from "../count/count_of.ts";
import { type CountPlan, TOTAL } from "../count/count_plan.ts";
import { addTo } from "../count/pending_counts.ts";
import type { Counts } from "../count/types.ts";
import type { DID } from "../identity/did.ts";

type Count = number | Counts;

/** The sum of one count in many spaces. A change costs only its own space's groups. */
export class CountSum {
  readonly #plan: CountPlan;
  readonly #spaces = new Map<DID, Count>();
  readonly #sums = new Map<string, number>();

  constructor(plan: CountPlan) {
    this.#plan = plan;
  }

  get value(): Count {
    return this.#plan.by === undefined ? this.#sums.get(TOTAL) ?? 0 : listOf(this.#sums);
  }

  /** Without a `count`, the space is left out. */
  set(space: DID, count?: Count): void {
    this.#add(this.#spaces.get(space) ?? 0, -1);
    this.#add(count ?? 0, 1);
    if (count === undefined) this.#spaces.delete(space);
    else this.#spaces.set(space, count);
  }

  #add(counts: Count, sign: number): void {
    if (typeof counts === "number") return addTo(this.#sums, [TOTAL], sign * counts);
    for (const { value, count } of counts) addTo(this.#sums, [JSON.stringify(value)], sign * count);
  }
}
