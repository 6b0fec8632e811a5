import { toErrorData } from "../../../protocol/errors/error_data.ts";
import type { LimitError } from "../../../protocol/errors/errors.ts";
import { SetMap } from "../../../protocol/util/set_map.ts";
import type { View } from "../views/view.ts";

/** Indexes that do not all fit. */
interface Crowd {
  /** Oldest first. */
  readonly indexes: readonly string[];
  /** How much of the room an index takes. */
  sizeOf(index: string): number;
  /** What a query that is left without an index fails with. */
  readonly error: LimitError;
}

/** The open queries, by the name of their index. It decides which index makes way for another. */
export class IndexUsers extends SetMap<string, View> {
  isInUse(index: string): boolean {
    return this.get(index).size > 0;
  }

  /**
   * Which index must go: an unused one, or else one of those whose users have the most. It throws if
   * that would take room for `wanted` from users who have less. A query that has its page stays live
   * without its index, and has it built again when it needs more items.
   */
  makeWay({ indexes, sizeOf, error }: Crowd, wanted?: string): string {
    const heldBy = this.#shares(new Set(wanted ? [...indexes, wanted] : indexes), sizeOf);
    const all = indexes.filter((index) => index !== wanted)
      .map((index) => ({ index, held: heldBy(index) })).sort((a, b) => b.held - a.held || 0);
    const least = wanted ? heldBy(wanted) : all.find(({ held }) => held < Infinity)?.held ?? 0;
    const ranked = all.filter(({ held }) => held >= least);
    const spare = ranked.find(({ index }) => this.#waitingFor(index).length === 0);
    if (spare) return spare.index;
    // So that no member can shut the others out.
    const [first] = ranked;
    if (!first || (wanted && first.held === least)) throw error;
    for (const view of this.#waitingFor(first.index)) view.fail(toErrorData(error));
    return first.index;
  }

  #waitingFor(index: string): View[] {
    return [...this.get(index)].filter(({ loading }) => loading);
  }

  /** For an index, how much of `indexes` the most modest of its users has in use. */
  #shares(indexes: ReadonlySet<string>, sizeOf: Crowd["sizeOf"]): (index: string) => number {
    const usersOf = (index: string) =>
      new Set(
        [...this.get(index)].flatMap(({ sessions }) =>
          sessions.map(({ actor }) => actor.principal)
        ),
      );
    const held = new Map<string, number>();
    for (const index of indexes) {
      for (const user of usersOf(index)) held.set(user, (held.get(user) ?? 0) + sizeOf(index));
    }
    return (index) =>
      usersOf(index).values().reduce((least, user) => Math.min(least, held.get(user)!), Infinity);
  }
}
