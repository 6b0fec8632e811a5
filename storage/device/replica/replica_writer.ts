import { SPACES_VIEW } from "../../../protocol/access/directory.ts";
import { Listeners } from "../../../protocol/async/listeners.ts";
import type { DID } from "../../../protocol/identity/did.ts";
import type { Device, DeviceBatch } from "../device.ts";
import {
  type Allowance,
  BLOCKS,
  blocksOf,
  EVERY_SPACE,
  type Head,
  HEADS,
  type KeptServer,
  MARKS,
  spaceKey,
} from "./layout.ts";
import { ReplicaChange } from "./replica_change.ts";
import type { ReplicaStore } from "./replica_store.ts";
import { UnsavedChanges } from "./unsaved_changes.ts";

/** What the server has sent is stored within this many milliseconds. */
const SAVE_DELAY = 200;
/** A store that is over its limit is brought down to this share of it, so that it does not evict at each change. */
const AFTER_EVICTION = 0.9;
/** How many unsaved documents wait in memory for a store that is failing. */
const MAX_WAITING = 100_000;

export const isSameStore = (a: KeptServer, b: KeptServer): boolean =>
  a.audience === b.audience && a.generation === b.generation;

interface Plan {
  readonly change: ReplicaChange;
  /** Whether it only makes room. */
  readonly evicts?: boolean;
  /** Whether it only erases what must go. That is written alone, so that it fits on a full disk. */
  readonly purges?: boolean;
  /** The spaces whose changes are not to be stored, since they may be older than a purge. */
  readonly barred?: readonly DID[];
  /** The spaces that were kept from the server's earlier store. */
  readonly reset?: readonly DID[];
  /** For each space that it denies, the revision of the other tab's denial that this may replace. */
  readonly replaced?: ReadonlyMap<DID, number>;
}

/** Turns what one tab has to store and to erase into revisions of the kept replica. */
export class ReplicaWriter {
  /** The server whose content this tab has. */
  server: KeptServer | undefined;
  /** Set by a greeting: what is kept from any other store gives way to this tab's. */
  claimsStore = false;
  /** This tab's count of the time left, and whether that is worth a write of its own. */
  allowance: Allowance | undefined;
  savesAllowance = false;
  /** The latest revision at which another tab erased everything, or may have stored a denial that is gone. */
  erasedByOthers = 0;
  readonly barredListeners: Listeners<[DID]> = new Listeners();
  readonly resetListeners: Listeners<[readonly DID[]]> = new Listeners();
  readonly #device: Device;
  readonly #store: ReplicaStore;
  readonly #limit: number;
  readonly #directory: DID;
  readonly #unsaved = new Map<DID, UnsavedChanges>();
  /** The denials, and the erasure of everything, that are yet to be stored. Each has a token of its own. */
  readonly #denials = new Map<DID, object>();
  #erasure: object | undefined;
  /** The tokens of those that this tab has carried out with a mark. */
  readonly #marked = new WeakSet<object>();
  /** The denials that this tab has stored. One that was stored late may have replaced a newer one. */
  readonly #ownDenials = new Map<DID, { readonly revision: number; readonly replaced: number }>();
  /** Set when a batch did not fit on the disk. `"severe"` if it did not even with an eviction. */
  #shortage: "mild" | "severe" | undefined;
  #plan: Plan | undefined;

  constructor(device: Device, store: ReplicaStore, options: { limit: number; directory: DID }) {
    this.#device = device;
    this.#store = store;
    this.#limit = options.limit;
    this.#directory = options.directory;
  }

  get unsavedSpaces(): Iterable<DID> {
    return this.#unsaved.keys();
  }

  /** Whether the store holds content of this tab's server, and is not about to be erased. */
  get isReadable(): boolean {
    return !this.#erasure && !this.#isOtherStore;
  }

  get #isOtherStore(): boolean {
    const kept = this.#store.state.server;
    return !!kept && !!this.server && !isSameStore(kept, this.server);
  }

  unsavedIn(space: DID): UnsavedChanges | undefined {
    return this.#unsaved.get(space);
  }

  /** A space's unsaved changes, to add to. Storing them also counts as a use of the space. */
  change(space: DID): UnsavedChanges {
    let changes = this.#unsaved.get(space);
    if (!changes) this.#unsaved.set(space, changes = new UnsavedChanges());
    this.#device.saveWithin(SAVE_DELAY);
    return changes;
  }

  isDenying(space: DID): boolean {
    return this.#denials.has(space);
  }

  /** Whether another tab may have purged a space since the revision `floor`. */
  isBarred(space: DID, head: Head | undefined, floor: number): boolean {
    return Math.max(this.erasedByOthers, head ? this.#deniedByOthers(space, head) : 0) > floor;
  }

  /** Whether the directory's changes name a space that another tab may have purged since they were sent. */
  listsPurged(changes: UnsavedChanges): boolean {
    const store = this.#store;
    if ((store.state.denial ?? 0) <= changes.floor) return false;
    const listed = Object.keys(changes.sentValue(SPACES_VIEW) ?? {}) as DID[];
    // All the heads are asked for at once, so that one read fetches them.
    return listed.map((space) => [space, store.head(spaceKey(space))] as const)
      .some(([space, head]) => this.isBarred(space, head, changes.floor));
  }

  deny(space: DID): void {
    this.#unsaved.delete(space);
    this.#denials.set(space, {});
  }

  discardUnsaved(): void {
    this.#unsaved.clear();
  }

  eraseAll(): void {
    this.discardUnsaved();
    this.#erasure = {};
    this.#device.save().catch(() => {});
  }

  // See `DevicePart`.

  prepare(): Promise<void> | undefined {
    this.#plan = undefined;
    const isIdle = this.#unsaved.size + this.#denials.size === 0 && !this.#erasure &&
      !this.claimsStore && !this.savesAllowance && !this.#shortage &&
      this.#store.state.bytes <= this.#limit;
    if (isIdle) return undefined;
    const attempt = this.#store.attempt(() => this.#nextPlan());
    if (!("result" in attempt)) return attempt;
    this.#plan = attempt.result;
  }

  collectErasures({ erase, entries, outcomes }: DeviceBatch): void {
    const add = (key: string, token: object, prefixes: string[]) => {
      if (this.#marked.has(token)) return;
      erase.push(...prefixes);
      entries.set(MARKS + key, "1");
      outcomes.push((isWritten) => isWritten && this.#marked.add(token));
    };
    const rowsOf = (space: DID) => [HEADS + spaceKey(space), blocksOf(spaceKey(space))];
    if (this.#erasure) add(EVERY_SPACE, this.#erasure, [HEADS, BLOCKS]);
    for (const [space, token] of this.#denials) {
      for (const each of [space, this.#directory]) add(spaceKey(each), token, rowsOf(each));
    }
  }

  collect(batch: DeviceBatch): void {
    const plan = this.#plan;
    this.#plan = undefined;
    const isAlone = !!plan?.purges || (!!plan?.evicts && this.#shortage !== "mild");
    // An outcome is stored with its documents, unless the disk is too full for them.
    batch.isSealed = !!plan && this.#add(plan, batch) && isAlone;
    batch.outcomes.push((isWritten) => {
      const isFull = !isWritten && this.#device.error?.code === "full";
      this.#shortage = !isFull || isAlone ? undefined : plan?.evicts ? "severe" : "mild";
      if (!isWritten && this.#device.error) this.#shedLoad();
    });
  }

  /** The revision of the other tab's denial that `head` stands for, or 0. */
  #deniedByOthers(space: DID, head: Head): number {
    if (head.space) return 0;
    const own = this.#ownDenials.get(space);
    return own?.revision === head.revision ? own.replaced : head.revision;
  }

  /** Returns whether `plan` changes the store. */
  #add(plan: Plan, batch: DeviceBatch): boolean {
    const { change, evicts, purges, barred = [] } = plan;
    for (const space of barred) {
      this.#unsaved.delete(space);
      this.barredListeners.emit(space);
    }
    // Neither of these stores anything of this tab's, or knows what the denials that it drops were.
    const isUpkeep = evicts || change.marks.length > 0;
    const settle = isUpkeep ? undefined : this.#checkpoint(plan);
    const { state } = this.#store;
    batch.isPartial ||= !!evicts || !!purges;
    const isSame = change.heads.size + change.erase.length === 0 &&
      JSON.stringify({ ...change.state, revision: state.revision }) === JSON.stringify(state);
    if (isSame) {
      settle?.(true);
      return false;
    }
    change.addTo(batch);
    batch.news.push(["kept", change.revision]);
    batch.isPartial ||= change.state.bytes > this.#limit;
    batch.outcomes.push((isWritten) => {
      if (isWritten) this.#store.written(change.state, change);
      if (isWritten && change.state.erasure === change.revision) {
        const lost = isUpkeep ? change.revision : state.denial ?? 0;
        this.erasedByOthers = Math.max(this.erasedByOthers, lost);
      }
      settle?.(isWritten);
    });
    return true;
  }

  /** While the store fails, the outbox must have its room, and memory must not fill up. */
  #shedLoad(): void {
    const { bytes } = this.#store.state;
    const waiting = this.#unsaved.values().reduce((sum, { size }) => sum + size, 0);
    if (waiting <= MAX_WAITING && !(this.#shortage && bytes === 0)) return;
    this.discardUnsaved();
    if (bytes > 0) this.#erasure = {};
  }

  #nextPlan(): Plan {
    const store = this.#store;
    const change = new ReplicaChange(store);
    if (store.marks.length > 0) {
      for (const key of store.marks) change.replaceMark(key, this.#directory);
      return { change, purges: true };
    }
    const isReplacing = this.claimsStore && this.#isOtherStore;
    const erases = isReplacing || !!this.#erasure;
    const purges = erases || this.#denials.size > 0;
    const { bytes } = store.state;
    if (!purges && (bytes > this.#limit || (this.#shortage && bytes > 0))) {
      const room = this.#shortage ? bytes / 2 : this.#limit * AFTER_EVICTION;
      change.shrinkTo(room, this.#directory);
      return { change, evicts: true };
    }
    if (this.#isOtherStore && !erases) return { change, barred: [...this.#unsaved.keys()] };
    const reset = isReplacing ? store.allHeads().flatMap(([, { space }]) => space ?? []) : [];
    if (erases) change.eraseAll();
    const { server = store.state.server, allowance = store.state.allowance } = this;
    change.state = { ...change.state, ...server && { server }, ...allowance && { allowance } };
    const replaced = new Map<DID, number>();
    // A space without a head may have had a denial, but only one that an erasure has removed.
    const forgotten = Math.min(store.state.denial ?? 0, change.state.erasure ?? 0);
    for (const space of this.#denials.keys()) {
      const head = change.head(spaceKey(space));
      replaced.set(space, head ? this.#deniedByOthers(space, head) : forgotten);
      change.deny(spaceKey(space));
    }
    const barred: DID[] = [];
    let listing: UnsavedChanges | undefined;
    for (const [space, changes] of this.#unsavedFor({ purges })) {
      const key = spaceKey(space);
      if (this.isBarred(space, change.head(key), changes.floor)) barred.push(space);
      else if (space !== this.#directory) change.save(key, space, changes);
      else if (this.listsPurged(changes)) barred.push(space);
      else listing = changes;
    }
    if (listing || this.#denials.size > 0) {
      const [space, denied] = [this.#directory, new Set(this.#denials.keys())];
      const time = this.#device.clock.now();
      change.saveDirectory(spaceKey(space), { space, changes: listing, denied, time });
    }
    return { change, barred, reset, purges, replaced };
  }

  /** A purge takes only the directory's changes, from which it removes the denied spaces. */
  #unsavedFor({ purges }: Pick<Plan, "purges">): [DID, UnsavedChanges][] {
    return [...this.#unsaved].filter(([space]) => !purges || space === this.#directory);
  }

  /** Returns what to call when `plan` has been stored, or has failed to be. */
  #checkpoint({ change, purges, reset = [], replaced }: Plan): (isWritten: boolean) => void {
    const unsaved = this.#unsavedFor({ purges }).map(([space, changes]) =>
      [space, changes, changes.stamps, changes.checkpoint()] as const
    );
    const [denials, erasure] = [[...this.#denials], this.#erasure];
    const { server, allowance } = this;
    return (isWritten) => {
      if (!isWritten) return;
      for (const [space, changes, stamps, settle] of unsaved) {
        settle();
        const isDone = changes.size === 0 && changes.stamps === stamps;
        if (isDone && this.#unsaved.get(space) === changes) this.#unsaved.delete(space);
        this.#ownDenials.delete(space);
      }
      for (const [space, token] of denials) {
        if (this.#denials.get(space) === token) this.#denials.delete(space);
        const { revision } = change;
        this.#ownDenials.set(space, { revision, replaced: replaced?.get(space) ?? revision });
      }
      if (this.#erasure === erasure) this.#erasure = undefined;
      if (this.server === server) this.claimsStore = false;
      if (this.allowance === allowance) this.savesAllowance = false;
      if (reset.length > 0) this.resetListeners.emit(reset);
    };
  }
}
