import type { Clock } from "../../../protocol/async/clock.ts";
import { LimitError } from "../../../protocol/errors/errors.ts";
import type { DID } from "../../../protocol/identity/did.ts";
import type { CollectionIndexes } from "./collection_indexes.ts";
import type { HeldIndex } from "./held_index.ts";

/** How many indexes searches can have of one collection. Each takes part in every write to it. */
const MAX_INDEXES = 32;
/** An index that nobody has used for this many milliseconds is the first to make way. */
const IDLE = 10 * 60_000;

/** Keeps the indexes of searches within the server's memory for them. Anyone may use what is free. */
export class SearchMemory {
  readonly #clock: Clock;
  readonly #max: number;
  readonly #charges = new Map<CollectionIndexes, number>();
  #total = 0;

  constructor(clock: Clock, max: number) {
    this.#clock = clock;
    this.#max = max;
  }

  /** Notes a use. An index counts against all who have used it within `IDLE` of its last use. */
  used(held: HeldIndex, principal: DID): void {
    const { users } = held;
    users.delete(principal);
    users.set(principal, held.used = this.#clock.now());
    for (const [user, used] of users) {
      if (used >= held.used - IDLE) break;
      users.delete(user);
    }
  }

  /** Call it after a collection's indexes have changed. It drops indexes until the rest fit. */
  enforce(changed: CollectionIndexes): void {
    this.#charge(changed);
    while (changed.held.size > MAX_INDEXES) {
      this.drop(this.#firstToGo([...changed.held.values()], () => 1), tooMany());
    }
    while (this.#total > this.#max) {
      const all = [...this.#charges.keys()].flatMap(({ held }) => [...held.values()]);
      this.drop(this.#firstToGo(all, shareOf), tooLarge(this.#max));
    }
  }

  /** The queries that are waiting for it fail with `failure`, or without one start over. */
  drop(held: HeldIndex, failure?: Error): void {
    const { home, name } = held;
    held.failure = failure;
    home.held.delete(name);
    this.#charge(home);
    if (home.held.size === 0) home.forget();
  }

  #charge(indexes: CollectionIndexes): void {
    const memory = indexes.held.size > 0 ? indexes.memory : 0;
    this.#total += memory - (this.#charges.get(indexes) ?? 0);
    if (memory > 0) this.#charges.set(indexes, memory);
    else this.#charges.delete(indexes);
  }

  /**
   * An idle index, or else the least needed of the principal who has the most. A shared index goes by
   * the user who has the least, so nobody can have another's dropped by using it too.
   */
  #firstToGo(all: readonly HeldIndex[], sizeOf: (held: HeldIndex) => number): HeldIndex {
    const first = leastNeeded(all);
    if (first.waiters === 0 && first.used < this.#clock.now() - IDLE) return first;
    const totals = new Map<DID, number>();
    for (const held of all) {
      const size = sizeOf(held);
      for (const user of held.users.keys()) totals.set(user, (totals.get(user) ?? 0) + size);
    }
    const ranks = all.map(({ users }) =>
      users.keys().reduce((least, user) => Math.min(least, totals.get(user)!), Infinity)
    );
    const highest = ranks.reduce((a, b) => Math.max(a, b));
    return leastNeeded(all.filter((_, i) => ranks[i] === highest));
  }
}

/** An index's own memory, and its part of what its collection's indexes have in common. */
function shareOf(held: HeldIndex): number {
  return held.memory + held.home.slots.memory / held.home.held.size;
}

/** The longest unused of those that no query is waiting for, or else the last to be asked for. */
function leastNeeded(some: readonly HeldIndex[]): HeldIndex {
  const spare = some.filter(({ waiters }) => waiters === 0);
  if (spare.length > 0) return spare.reduce((a, b) => b.used < a.used ? b : a);
  return some.reduce((a, b) => b.used >= a.used ? b : a);
}

function tooMany(): LimitError {
  const message = `Searches of the collection are building ${MAX_INDEXES} indexes already: ` +
    "ask again later, or have them use the same fields";
  return new LimitError(message, { code: "indexes", max: MAX_INDEXES });
}

function tooLarge(max: number): LimitError {
  const message = `The indexes of searches would take more than the server's ${max} bytes for ` +
    "them, and this principal's take the most: search fewer fields, or raise searchMemory";
  return new LimitError(message, { code: "searchMemory", max });
}
