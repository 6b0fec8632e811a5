import { mergedKey, SpacePlans } from "../../../protocol/across/space_plans.ts";
import type { DID } from "../../../protocol/identity/did.ts";
import type { Subject } from "../../../protocol/query/field.ts";
import type { Plan } from "../../../protocol/query/plan.ts";
import { firstIndex } from "../../../protocol/util/first_index.ts";
import type { Space } from "../cache/space.ts";

/** About what a space's run takes, and a row besides its key, counted as bytes of JSON. */
const RUN_BYTES = 200;
const ROW_BYTES = 120;

/** What is known of one space's part of a query's result. */
export interface Run {
  readonly space: Space;
  readonly plan: Plan;
  /** Each of its items whose key is below this has a row. */
  horizon: string;
  /** How many times it has been read since it was last emptied. */
  reads: number;
  /** By item id. */
  readonly rows: Map<string, Row>;
}

interface Row {
  readonly run: Run;
  readonly id: string;
  /** Its key in its space, and among all spaces. */
  readonly key: string;
  readonly merged: string;
}

/** The keys of the first items of one query in many spaces, in order. It holds no item. */
export class MergedKeys {
  readonly plan: Plan;
  readonly #plans: SpacePlans;
  readonly #runs = new Map<DID, Run>();
  #rows: Row[] = [];
  #keyBytes = 0;

  constructor(plan: Plan) {
    this.plan = plan;
    this.#plans = new SpacePlans(plan);
  }

  get bytes(): number {
    return this.#runs.size * RUN_BYTES + this.#rows.length * ROW_BYTES + this.#keyBytes;
  }

  get size(): number {
    return this.#runs.size;
  }

  get hasMore(): boolean {
    return this.#rows.length > this.plan.limit;
  }

  /** The runs that may have an unread item that belongs in the page or is the first after it. */
  get short(): Run[] {
    const last: Row | undefined = this.#rows[this.plan.limit];
    const short: Run[] = [];
    for (const run of this.#runs.values()) {
      const { horizon, plan, space } = run;
      if (horizon >= plan.range[1] || (last && horizon > last.key)) continue;
      if (horizon !== last?.key || space.did < last.run.space.did) short.push(run);
    }
    return short;
  }

  /** How many of the page's items each space has. */
  counts(): Map<DID, number> {
    const counts = new Map<DID, number>();
    for (const { run: { space: { did } } } of this.#rows.slice(0, this.plan.limit)) {
      counts.set(did, (counts.get(did) ?? 0) + 1);
    }
    return counts;
  }

  /** Adds a space, or forgets what was known of it. */
  reset(space: Space): void {
    this.delete(space.did);
    const plan = this.#plans.of(space.did);
    this.#runs.set(space.did, { space, plan, horizon: plan.range[0], reads: 0, rows: new Map() });
  }

  delete(space: DID): void {
    for (const row of this.#runs.get(space)?.rows.values() ?? []) this.#remove(row);
    this.#runs.delete(space);
  }

  /** Takes the items that follow a run's horizon, up to `reached`. */
  extend(run: Run, found: readonly { item: string; key: string }[], reached: string): void {
    run.horizon = reached;
    run.reads++;
    for (const { item, key } of found) if (!run.rows.has(item)) this.#insert(run, item, key);
  }

  /** An item has changed, or with no value is gone. Returns whether `counts`, `hasMore` or `short` may differ. */
  change(space: DID, item: Subject): boolean {
    const run = this.#runs.get(space)!;
    const old = run.rows.get(item.id);
    const found = item.value === undefined ? undefined : run.plan.keyFrom(item);
    const key = found !== undefined && found < run.horizon ? found : undefined;
    if (key === old?.key) return false;
    const before = this.#sideOf(old);
    if (old) this.#remove(old);
    if (key !== undefined) this.#insert(run, item.id, key);
    return before === 0 || before !== this.#sideOf(run.rows.get(item.id));
  }

  /** Negative for a row of the page, zero for the first after it, and positive for any other. */
  #sideOf(row: Row | undefined): number {
    return row ? Math.sign(this.#indexOf(row) - this.plan.limit) : 1;
  }

  /** It keeps about two pages, so that it seldom has to read when items leave the first. */
  #insert(run: Run, id: string, key: string): void {
    const most = 2 * this.plan.limit + 2;
    const row = { run, id, key, merged: mergedKey(key, run.space.did) };
    if (key >= run.horizon) return;
    this.#rows.splice(this.#indexOf(row), 0, row);
    run.rows.set(id, row);
    this.#keyBytes += key.length;
    if (this.#rows.length <= most) return;
    const last = this.#rows.at(-1)!;
    last.run.horizon = last.key;
    this.#remove(last);
  }

  #remove(row: Row): void {
    this.#rows.splice(this.#indexOf(row), 1);
    row.run.rows.delete(row.id);
    this.#keyBytes -= row.key.length;
  }

  #indexOf({ merged }: Row): number {
    return firstIndex(this.#rows.length, (i) => this.#rows[i].merged >= merged);
  }
}
