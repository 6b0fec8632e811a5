import { AccessGraph } from "../../../protocol/access/access_graph.ts";
import { type Entry, isLevel, type Level } from "../../../protocol/access/access_list.ts";
import { type EntryKey, groupKey, parentIn, parentKey } from "../../../protocol/access/grantees.ts";
import type { DID } from "../../../protocol/identity/did.ts";
import { isChildDID } from "../../../protocol/identity/space_did.ts";
import type { RunStep } from "../rounds/steps.ts";
import type { LoggedAccess } from "../store/store.ts";
import { type LogFollower, type LogReader, ROWS_IN_A_STEP } from "./log_follower.ts";
import { readEntriesAt, readParents } from "./read_entries.ts";

/** What a space adds to a list of spaces and to what that is worked out from, in bytes of JSON. */
const SPACE_BYTES = 600;

/** A principal's new level in a space, or `null` if they have lost it. */
export type LevelChanges = Map<DID, Level | null>;

interface Owner {
  readonly follower: LogFollower;
  readonly runStep: RunStep;
  /** There is news for `advance`. */
  wake(): void;
  fail(error: unknown): void;
}

/**
 * The spaces that admit one principal other than by `"*"`, at one position of the access log. Their trees
 * may be on other servers, so it works from the store. It keeps the part of each list that concerns the
 * principal: their own entry, and those of the groups that they are in and of the parents that they own.
 */
export class PrincipalSpaces implements LogReader, Disposable {
  readonly levels = new Map<DID, Level>();
  position = 0;
  readonly #principal: DID;
  readonly #owner: Owner;
  readonly #graph = new AccessGraph();
  readonly #lists = new Map<DID, Record<string, Entry>>();
  readonly #followed = new Set<EntryKey>();
  /** The children whose parents are not known yet. */
  readonly #unplaced = new Set<DID>();
  /** Entries after `position`, the last first once they are sorted. Some may be there twice. */
  readonly #pending: LoggedAccess[] = [];
  #isSorted = true;
  #isDisposed = false;

  constructor(principal: DID, owner: Owner) {
    this.#principal = principal;
    this.#owner = owner;
  }

  /** About how much it holds, in bytes of JSON. */
  get bytes(): number {
    return this.#lists.size * SPACE_BYTES;
  }

  parentOf(space: DID): DID | undefined {
    return this.#graph.parentOf(space);
  }

  /** Reads the spaces as they were at `position`, or by default as they are now. */
  async open(position = Infinity): Promise<LevelChanges> {
    this.#subscribe([this.#principal]);
    this.position = Math.min(position, await this.#owner.follower.catchUp());
    return await this.#settle(await this.#read([this.#principal]));
  }

  /** Applies the next entries of the log, at most `limit` of them. Calls must not overlap. */
  async advance(limit: number): Promise<{ entries: LoggedAccess[]; changes: LevelChanges }> {
    if (!this.#isSorted) this.#pending.sort((a, b) => b.position - a.position);
    this.#isSorted = true;
    const entries: LoggedAccess[] = [];
    // Past the follower's position, an earlier entry for another grantee may be yet to come.
    const end = this.#owner.follower.position ?? 0;
    while (entries.length < limit && (this.#pending.at(-1)?.position ?? Infinity) <= end) {
      const entry = this.#pending.pop()!;
      if (entry.position <= this.position) continue;
      this.position = entry.position;
      this.#set(entry.space, entry.grantee, entry.entry ?? entry.level);
      entries.push(entry);
    }
    return { entries, changes: await this.#settle(new Set(entries.map(({ space }) => space))) };
  }

  take(entry: LoggedAccess): void {
    this.#pending.push(entry);
    this.#isSorted = false;
    this.#owner.wake();
  }

  fail(error: unknown): void {
    this.#owner.fail(error);
  }

  [Symbol.dispose](): void {
    this.#isDisposed = true;
    for (const key of this.#followed) this.#owner.follower.unfollow(key, this);
  }

  /** Works out the levels that depend on `changed` lists, and reads what each new one leads to. */
  async #settle(changed: Set<DID>): Promise<LevelChanges> {
    const now: LevelChanges = new Map();
    while (changed.size > 0) {
      await this.#findParents();
      const keys: EntryKey[] = [];
      for (const left = [...this.#graph.dependentsOf(changed)]; left.length > 0;) {
        const spaces = left.splice(0, ROWS_IN_A_STEP);
        keys.push(...await this.#owner.runStep(() => Promise.resolve(this.#resolve(spaces, now))));
      }
      changed = await this.#read(keys);
    }
    for (const [space, level] of now) {
      if (level === (this.levels.get(space) ?? null)) now.delete(space);
      else if (level) this.levels.set(space, level);
      else this.levels.delete(space);
    }
    return now;
  }

  /** Puts the levels in `spaces` in `levels`, and returns the keys that it follows from now on because of them. */
  #resolve(spaces: readonly DID[], levels: LevelChanges): EntryKey[] {
    const keys: EntryKey[] = [];
    for (const space of spaces) {
      const access = this.#graph.accessOf(space, this.#principal);
      levels.set(space, isLevel(access) ? access : null);
      if (access === "OWNER") keys.push(parentKey(space));
      if (access !== "none") keys.push(groupKey(space));
    }
    return this.#subscribe(keys);
  }

  /** Returns those of `keys` that it was not following yet. */
  #subscribe(keys: readonly EntryKey[]): EntryKey[] {
    const added = this.#isDisposed ? [] : keys.filter((key) => !this.#followed.has(key));
    for (const key of added) {
      this.#followed.add(key);
      this.#owner.follower.follow(key, this);
    }
    return added;
  }

  /** Reads the entries that have these keys, and returns their spaces. */
  async #read(grantees: readonly EntryKey[]): Promise<Set<DID>> {
    const spaces = new Set<DID>();
    // A child that `#findParents` placed may have been deleted unnoticed. The read restores the others.
    for (const key of grantees) {
      const parent = parentIn(key);
      for (const child of parent ? [...this.#graph.childrenOf(parent)] : []) {
        this.#set(child, key, null);
        spaces.add(child);
      }
    }
    await readEntriesAt(this.#owner.runStep, { grantees, position: this.position }, {
      entry: (space, key, entry) => {
        this.#set(space, key, entry);
        spaces.add(space);
      },
      later: (entry) => this.take(entry),
    });
    return spaces;
  }

  async #findParents(): Promise<void> {
    while (this.#unplaced.size > 0) {
      const spaces = this.#unplaced.values().take(ROWS_IN_A_STEP).toArray();
      const parents = await readParents(this.#owner.runStep, spaces);
      spaces.forEach((space, i) => {
        this.#unplaced.delete(space);
        // Those that it follows are known as they were at `position`, and these may be of deleted spaces.
        if (parents[i] && !this.#followed.has(parents[i])) this.#set(space, parents[i], "OWNER");
      });
    }
  }

  #set(space: DID, key: EntryKey, entry: Entry | null): void {
    const list = this.#listOf(space);
    if (entry) list[key] = entry;
    else delete list[key];
    this.#graph.entryChanged(space, key);
    const parent = this.#graph.parentOf(space);
    if (parent) this.#listOf(parent);
    // A space that is deleted and then recovered has its parent again.
    if (parent) this.#unplaced.delete(space);
    else if (entry && isChildDID(space)) this.#unplaced.add(space);
  }

  #listOf(space: DID): Record<string, Entry> {
    let list = this.#lists.get(space);
    if (list) return list;
    this.#lists.set(space, list = {});
    this.#graph.setList(space, list);
    if (isChildDID(space)) this.#unplaced.add(space);
    return list;
  }
}
