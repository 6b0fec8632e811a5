import type { DID } from "../../../mod.ts";
import type { AccessEntry, Changes } from "../../../storage/server/store/store.ts";
import type { Checker } from "../checker.ts";
import { type AccessChange, groupOf, isPrincipal, type Listed, Lists } from "./lists.ts";

/** One change to the lists. */
export interface Step {
  /** The index of the state that it led to. */
  readonly moment: number;
  readonly space: DID;
  readonly by: string | undefined;
  readonly change: AccessChange;
}

/** A durable revoke or clearing, even one that changed nothing. Without a grantee it is a deletion. */
interface Removal {
  readonly batch: number;
  readonly space: DID;
  readonly grantee?: string;
}

export const LIST_KEY = /^:of:/;

/**
 * Every state that the access lists have been in, from the changes that became durable. It checks that each
 * change was allowed, and works out by itself what a deletion takes with it.
 */
export class Timeline {
  readonly states = [new Lists()];
  readonly removals: Removal[] = [];
  /** How many writes the store has taken. */
  batches = 0;
  readonly #checker: Pick<Checker, "fail" | "count">;
  readonly #roots = new Map<DID, DID>();
  /** The lists as their documents have them. */
  readonly #stored = new Map<DID, Record<string, unknown>>();

  constructor(checker: Pick<Checker, "fail" | "count">) {
    this.#checker = checker;
  }

  /** The index of the present state. */
  get moment(): number {
    return this.states.length - 1;
  }

  get now(): Lists {
    return this.states[this.moment];
  }

  /** The states from one moment to another, or to the present. */
  between(from: number, to = this.moment): Lists[] {
    return this.states.slice(from, to + 1);
  }

  /** It is known for deleted spaces too. */
  rootOf(space: DID): DID | undefined {
    return this.#roots.get(space);
  }

  /** Takes one durable batch, and returns its grants, revokes and clearings in order. */
  apply({ documents, access = [] }: Changes): Step[] {
    const steps: Step[] = [];
    this.batches++;
    let beforeDeletion: Lists | undefined;
    for (const record of access) {
      const { space, cause } = record;
      beforeDeletion = cause === "deletion" ? beforeDeletion ?? this.now : undefined;
      if (beforeDeletion) this.#delete(record, beforeDeletion, access);
      else if (cause !== "creation") steps.push(this.#change(record));
      else if (!this.#roots.has(space)) this.#create(access.filter((it) => it.space === space));
    }
    const lists = documents.filter(({ key }) => LIST_KEY.test(key));
    for (const { space, patch } of lists) {
      for (const [kind, [key], value] of patch) this.#store(space, key, kind === "set" && value);
    }
    for (const space of new Set([...lists, ...access].map(({ space }) => space))) {
      if (this.now.has(space)) this.#checkStored(space);
    }
    return steps;
  }

  #create(records: AccessEntry[]): void {
    const { fail, count } = this.#checker;
    const [{ space, by }, before] = [records[0], this.now];
    const entries: Record<string, Listed> = {};
    let parent: DID | undefined;
    for (const { grantee, level } of records) {
      if (grantee.startsWith("parent:")) parent = grantee.slice("parent:".length) as DID;
      else entries[grantee] = { level: level! };
    }
    this.states.push(before.withList(space, { parent, entries }));
    this.#roots.set(space, this.now.lineOf(space).at(-1)!);
    if (!parent) return;
    count("child made");
    if (!before.allows(parent, by!, "WRITE")) fail(2, "a child was made without WRITE above it");
    if (!Object.keys(entries).every((grantee) => this.now.mayList(space, grantee))) {
      fail(2, "a child was made with a group that is not of its tree");
    }
  }

  /** The log has a deletion's descendants first, and its author need own only the space at its top. */
  #delete({ space, by }: AccessEntry, start: Lists, batch: readonly AccessEntry[]): void {
    const { fail, count } = this.#checker;
    const before = this.now;
    if (!before.has(space)) return;
    const mayBeTop = (at: DID) =>
      start.allows(at, by!, "OWNER") &&
      batch.some((it) => it.space === at && it.cause === "deletion" && it.by === by);
    if (!before.lineOf(space).some(mayBeTop)) fail(2, "a space was deleted by one who is no OWNER");
    this.states.push(before.without(space));
    this.removals.push({ batch: this.batches, space });
    const { now } = this;
    if (now.spaces.length < before.spaces.length - 1) count("deletion with descendants");
    if (now.spaces.some((left) => now.groupsOn(left).includes(space))) count("deletion of a group");
  }

  #change(record: AccessEntry): Step {
    const { space, grantee, level, entry = level, cause, by, until } = record;
    const change: AccessChange = [grantee, cause === "clear" ? "CLEAR" : level];
    this.#checkChange(record, change);
    const listed = entry
      ? { level: entry, until: until ?? undefined, isByInvite: cause === "invite" }
      : undefined;
    // What an expiry lowers to is what an earlier invite gave.
    if (listed && level && cause === "expiry") listed.isByInvite = true;
    this.states.push(this.now.withEntry(space, grantee, listed));
    if (groupOf(grantee)) this.#checker.count(`group entry by ${cause}`);
    return { moment: this.moment, space, by: by ?? undefined, change };
  }

  #checkChange(
    { space, grantee, level, entry, cause, by, until }: AccessEntry,
    change: AccessChange,
  ) {
    const { fail, count } = this.#checker;
    const { now } = this;
    if (!now.has(space)) fail(2, "the list of a deleted space was changed");
    if (
      cause !== "expiry" && !now.mayChange(space, by!, change, cause === "change" ? until : null)
    ) {
      fail(2, `a list was changed (${cause}) by a principal with ${now.levelOf(space, by!)}`);
    }
    if (cause === "invite" && now.isRevoked(now.parentOf(space), grantee)) {
      fail(2, "an invite was accepted by one who was revoked in an ancestor");
    }
    if (cause === "invite" && now.spaces.some((user) => now.groupsOn(user).includes(space))) {
      count("invite to a group");
    }
    if (level && cause === "change" && !now.mayList(space, grantee)) {
      fail(2, "a list was given a group that is not of its tree");
    }
    if (level || !isPrincipal(grantee) || cause === "clear") return;
    if (entry === "NONE") count("mark");
    // One whom an invite named may go back to their group when it ends.
    if (cause === "expiry" && now.entriesOf(space)[grantee]?.isByInvite) return;
    if (entry !== "NONE" && now.needsMark(space, grantee)) {
      fail(2, `a revoke (${cause}) left no mark`);
    }
  }

  /** Applies one operation to a list's document. A `value` of `false` removes the entry. */
  #store(space: DID, key: string | number | undefined, value: unknown): void {
    if (key === undefined) return void this.#stored.set(space, { ...value as object });
    if (value) this.#stored.get(space)![key] = value;
    else delete this.#stored.get(space)![key];
    if (!value || value === "NONE") {
      this.removals.push({ batch: this.batches, space, grantee: `${key}` });
    }
  }

  #checkStored(space: DID): void {
    const parent = this.now.parentOf(space);
    const logged = Object.entries(this.now.entriesOf(space))
      .map(([grantee, { level }]) => [grantee, level])
      .concat(parent ? [[`parent:${parent}`, "OWNER"]] : []);
    if (`${logged.sort()}` !== `${Object.entries(this.#stored.get(space) ?? {}).sort()}`) {
      this.#checker.fail(6, "a stored list is not what the log of access leads to");
    }
  }
}
