import { toErrorData } from "../../../protocol/errors/error_data.ts";
import { LimitError } from "../../../protocol/errors/errors.ts";
import { SetMap } from "../../../protocol/util/set_map.ts";
import type { QueryView } from "./query_view.ts";

/** Each costs every write to its collection an entry. */
const MAX_INDEXES = 16;

const tooMany = (): LimitError =>
  new LimitError(
    `The collection is building ${MAX_INDEXES} indexes already: ask again later, or have queries filter and sort by the same fields`,
    { code: "indexes", max: MAX_INDEXES },
  );

/** The open queries, by the name of their index. It decides which index makes way for a new one. */
export class IndexUsers extends SetMap<string, QueryView> {
  isInUse(index: string): boolean {
    return this.get(index).size > 0;
  }

  /**
   * Which of a collection's `others`, oldest first, must go for `wanted`. A query that has its page
   * stays live without its index, and has it built again when it needs more items.
   */
  makeWay(wanted: string, others: readonly string[]): string[] {
    if (others.length < MAX_INDEXES) return [];
    const fewestHeld = this.#shares([...others, wanted]);
    const ranked = others.map((index) => ({ index, held: fewestHeld(index) }))
      .sort((a, b) => b.held - a.held || 0);
    const spare = ranked.find(({ index }) => this.#waitingFor(index).length === 0);
    if (spare) return [spare.index];
    // So that no member can shut the others out.
    const [{ index, held }] = ranked;
    if (held <= fewestHeld(wanted)) throw tooMany();
    for (const view of this.#waitingFor(index)) view.fail(toErrorData(tooMany()));
    return [index];
  }

  #waitingFor(index: string): QueryView[] {
    return [...this.get(index)].filter(({ loading }) => loading);
  }

  /** For an index, how many of `indexes` the most modest of its users has in use. */
  #shares(indexes: readonly string[]): (index: string) => number {
    const usersOf = (index: string) =>
      [...this.get(index)].flatMap(({ sessions }) => sessions.map(({ actor }) => actor.principal));
    const held = new SetMap<string, string>();
    for (const index of indexes) for (const user of usersOf(index)) held.add(user, index);
    return (index) =>
      usersOf(index).reduce((least, user) => Math.min(least, held.get(user).size), Infinity);
  }
}
