import { type CountPlan, MAX_GROUPS } from "../../../protocol/count/count_plan.ts";
import type { Subject } from "../../../protocol/query/field.ts";
import { MAX_OLDER_ITEMS } from "../../../protocol/query/limits.ts";
import { CountSection } from "./count_section.ts";
import type { Sample, Scan } from "./scan.ts";

/**
 * The count of the items that its scan has passed, as they are now. A commit changes it only for such an
 * item, and the scan finds any other as the commits have left it.
 */
export class Tally {
  readonly plan: CountPlan;
  readonly section: CountSection;
  scan: Scan;
  /** Whether it has passed no item, some, or all. */
  #progress: "none" | "some" | "all" = "none";
  readonly #newScan: () => Scan;
  readonly #maxBytes: number;

  /** A tally of `"older"` items keeps the items themselves. */
  constructor(
    plan: CountPlan,
    newScan: () => Scan,
    { of, maxBytes }: { of: CountSection["name"]; maxBytes: number },
  ) {
    this.plan = plan;
    this.section = new CountSection(of);
    this.#newScan = newScan;
    this.#maxBytes = maxBytes;
    this.scan = this.#newScan();
  }

  get keepsItems(): boolean {
    return this.section.name === "older";
  }

  get hasBegun(): boolean {
    return this.#progress !== "none";
  }

  /** Whether it holds more than a client can be sent. */
  get isFull(): boolean {
    const most = this.keepsItems ? MAX_OLDER_ITEMS : MAX_GROUPS;
    return this.section.size > most || this.section.bytes > this.#maxBytes;
  }

  /** Whether there may be items that it needs, and that only the store has. */
  get isShort(): boolean {
    return this.#progress !== "all" && !this.isFull;
  }

  /** Takes what its scan has just read. */
  extend(samples: readonly Sample[]): void {
    for (const [item, times] of samples) this.#add(item, this.plan.groupsFrom(item), times);
    this.#progress = this.scan.isDone ? "all" : "some";
  }

  /** Takes every item of the collection, in place of a scan. */
  replace(items: readonly Subject[]): void {
    this.section.clear();
    for (const item of items) this.#add(item, this.plan.groupsFrom(item), 1);
    this.#progress = "all";
  }

  /** Empties it, so that it must be counted from the start. */
  clear(): void {
    this.section.clear();
    this.#progress = "none";
    this.scan = this.#newScan();
  }

  /** Takes a commit's change to an item. Returns how many groups it had to look at. */
  move(former: Subject | undefined, now: Subject | undefined): number {
    const [from, to] = [this.#groupsOf(former), this.#groupsOf(now)];
    this.#add(former!, from, -1);
    this.#add(now!, to, 1);
    return from.length + to.length;
  }

  isMovedBy(former: Subject | undefined, now: Subject | undefined): boolean {
    const [from, to] = [new Set(this.#groupsOf(former)), this.#groupsOf(now)];
    if (this.keepsItems) return from.size + to.length > 0;
    return from.size !== to.length || to.some((group) => !from.has(group));
  }

  #groupsOf(item: Subject | undefined): readonly string[] {
    const groups = item ? this.plan.groupsFrom(item) : [];
    return groups.length === 0 || this.#progress === "all" || this.scan.hasPassed(item!)
      ? groups
      : [];
  }

  #add(item: Subject, groups: readonly string[], amount: number): void {
    const { section } = this;
    for (const group of groups) {
      if (this.keepsItems) section.set(item.id, amount > 0 ? item.value : undefined);
      else section.set(group, (section.get(group) as number ?? 0) + amount || undefined);
    }
  }
}
