import { CountPlan, MAX_GROUPS } from "../../../protocol/count/count_plan.ts";
import { toErrorData } from "../../../protocol/errors/error_data.ts";
import { LimitError, quote } from "../../../protocol/errors/errors.ts";
import type { DID } from "../../../protocol/identity/did.ts";
import { heapSize } from "../../../protocol/json/heap_size.ts";
import type { Patch } from "../../../protocol/json/patch.ts";
import type { WindowFlags } from "../../../protocol/query/types.ts";
import { flagChanges } from "../../../protocol/query/window_flags.ts";
import type { LiveCollection } from "../queries/live_collection.ts";
import { plansOf } from "../queries/migrating_view.ts";
import type { Watch } from "../sessions/session.ts";
import { View } from "../views/view.ts";
import type { ChargedView } from "../views/view_memory.ts";
import { EntryScan } from "./entry_scan.ts";
import type { Sources } from "./scan.ts";
import { SearchScan } from "./search_scan.ts";
import { Tally } from "./tally.ts";

/** What a tally takes besides its groups: for itself, and for each combination of `in` values. */
const TALLY_MEMORY = 4_000;
const PREFIX_MEMORY = 600;
/** A count's values are kept in its name, in its plan and as sort keys. */
const QUERY_COPIES = 4;

/** What a count needs of whoever opened it. */
interface Owner {
  readonly sources: Sources;
  readonly maxBytes: number;
  /** Whether to keep it current once it has no watcher. */
  mayIdle(view: CountView): boolean;
  /** It has another state or principal. */
  changed(view: CountView): void;
}

/** A live count. Its document is a `CountDocument`, and its version follows from that alone. */
export class CountView extends View implements ChargedView {
  readonly collection: LiveCollection;
  /** What it counts, as JSON text. */
  readonly query: string;
  /** That of the items that it counts, and if they need migrating, that of the older ones. */
  readonly tallies: readonly [counted: Tally] | readonly [counted: Tally, older: Tally];
  /** One of its watchers. The work of counting and its memory count as theirs. */
  principal!: DID;
  /** Whether tasks are counting. It follows commits meanwhile, and shows nothing of them. */
  override loading = true;
  state: "open" | "idle" | "closed" = "open";
  /** How many slices it has taken to count. */
  slices = 0;
  readonly sharedMemory = 0;
  readonly #owner: Owner;
  readonly #fixedMemory: number;
  #flags: WindowFlags = {};

  constructor(collection: LiveCollection, plan: CountPlan, owner: Owner) {
    super();
    const { maxBytes, sources } = owner;
    const [current, older] = plan.filter.reading.migrating ? plansOf(plan.filter) : [plan.filter];
    const tallyOf = (of: "counts" | "older", plan: CountPlan) =>
      new Tally(
        plan,
        () =>
          plan.filter.search
            ? new SearchScan(sources, collection, plan)
            : new EntryScan(sources, collection, plan, of === "older"),
        { of, maxBytes },
      );
    const counted = tallyOf("counts", new CountPlan(current, plan.by));
    this.tallies = older ? [counted, tallyOf("older", new CountPlan(older, undefined))] : [counted];
    this.collection = collection;
    this.query = JSON.stringify(plan.query);
    this.#owner = owner;
    this.#fixedMemory = this.tallies.length * plan.filter.prefixes.reduce(
      (sum, { length }) => sum + PREFIX_MEMORY + QUERY_COPIES * length,
      TALLY_MEMORY + QUERY_COPIES * heapSize(plan.query),
    );
  }

  get isOpen(): boolean {
    return this.state === "open";
  }

  get servedIn(): DID | undefined {
    return this.firstSession?.peer.isServing ? this.collection.space.did : undefined;
  }

  get ownMemory(): number {
    return this.tallies.reduce((sum, { section }) => sum + section.memory, this.#fixedMemory);
  }

  /** Call it when it is given a first watcher, and when the one whose principal it has may have left. */
  openFor(principal: DID): void {
    this.principal = principal;
    this.#enter("open");
  }

  close(): void {
    this.#enter("closed");
  }

  /** Fails it if it has too many groups. Returns `false` if it is closed. */
  checkSize(): boolean {
    const [{ isFull, plan: { by } }] = this.tallies;
    if (isFull && by !== undefined) {
      const message = `The items have more than ${MAX_GROUPS} values in ${quote(by)}, or ` +
        `${this.#owner.maxBytes} bytes of them: narrow the count, or count by another field`;
      this.fail(
        toErrorData(new LimitError(message, { code: "countGroups", max: MAX_GROUPS })),
      );
    }
    return this.state !== "closed";
  }

  /** Brings what is shown in line with the tallies. While they are being counted again, it says only that. */
  publish(): void {
    if (!this.checkSize()) return;
    if (this.loading) {
      if (this.version !== undefined) this.#show([], { ...this.#flags, filling: true });
      return;
    }
    const { newest = 1 } = this.collection;
    // Too many older items do not fail it, so that it heals when they have been migrated.
    const sections = this.tallies.filter(({ isFull }) => !isFull).map(({ section }) => section);
    const start: Patch = this.version === undefined
      ? [["set", [], Object.fromEntries(this.tallies.map(({ section }) => [section.name, {}]))]]
      : [];
    this.bytes = sections.reduce((sum, { bytes }) => sum + bytes, 0);
    this.#show([...start, ...sections.flatMap((section) => section.takeChanges())], {
      ...newest > 1 && { newest },
      ...sections.length < this.tallies.length && { unmigrated: true },
    });
  }

  override drop(watch: Watch): void {
    super.drop(watch);
    if (this.isOpen) this.openFor(this.firstSession!.actor.principal);
  }

  protected stop(): void {
    if (this.isOpen) this.#enter(this.#owner.mayIdle(this) ? "idle" : "closed");
  }

  #enter(state: CountView["state"]): void {
    this.state = state;
    this.#owner.changed(this);
  }

  #show(patch: Patch, flags: WindowFlags): void {
    const { newest = 1, unmigrated, filling } = flags;
    const version = [
      ...this.tallies.map(({ section }) => section.digest.toString(36)),
      `${newest}${unmigrated ? "u" : ""}${filling ? "f" : ""}`,
    ].join(".");
    const changes = [...patch, ...flagChanges(this.#flags, flags)];
    this.#flags = flags;
    if (version === this.version) this.deliverToWaiting();
    else this.show(changes, version);
  }
}
