import { equal } from "../../../protocol/json/diff.ts";
import { type FieldPath, fieldPath, valueAt } from "../../../protocol/query/field.ts";
import type { IndexField } from "../../../protocol/query/index_field.ts";
import { SetMap } from "../../../protocol/util/set_map.ts";
import { keysOfItem } from "../indexes/item_keys.ts";
import type { Candidate } from "../queries/item.ts";
import { LiveCollection } from "../queries/live_collection.ts";
import { Visits } from "../queries/visits.ts";
import type { CountView } from "./count_view.ts";
import type { Tally } from "./tally.ts";

/** An item before and after a batch of commits. It is `undefined` where it is absent. */
export type Move = readonly [former: Candidate | undefined, now: Candidate | undefined];

/** The tallies that read the same fields, by the values that they ask for. */
interface Family {
  readonly name: string;
  readonly equal: readonly IndexField[];
  /** A change that leaves these as they were moves none of its tallies. Any may move those that keep items. */
  readonly paths: readonly FieldPath[] | undefined;
  readonly byPrefix: SetMap<string, Tally>;
  size: number;
}

/** So many of an item's groups cost as much as a look at the item. */
const GROUPS_PER_VISIT = 2;

/** The counts that nobody watches have one share among them. */
const shareOf = ({ isOpen, principal }: CountView): string => isOpen ? principal : "";

/** One collection's counts, arranged so that a change finds those that it may move. */
export class CountedCollection extends LiveCollection {
  readonly counts = new Set<CountView>();
  /** Those of them that nobody watches, by what they count. */
  readonly idle = new Map<string, CountView>();
  readonly #families = new Map<string, Family>();
  readonly #members = new Map<Tally, { readonly view: CountView; readonly family: Family }>();

  /** Call it after a view's state has changed. */
  noteState(view: CountView): void {
    this.counts[view.state === "closed" ? "delete" : "add"](view);
    if (view.state === "idle") {
      this.idle.get(view.query)?.close();
      this.idle.set(view.query, view);
    } else if (this.idle.get(view.query) === view) this.idle.delete(view.query);
    this.noteTallies(view);
  }

  /** Call it after a view's tallies have begun or were emptied. */
  noteTallies(view: CountView): void {
    for (const tally of view.tallies) {
      const follows = view.state !== "closed" && tally.hasBegun;
      if (follows === this.#members.has(tally)) continue;
      const family = this.#members.get(tally)?.family ?? this.#familyOf(tally);
      for (const prefix of tally.plan.filter.prefixes) {
        family.byPrefix[follows ? "add" : "delete"](prefix, tally);
      }
      if (follows) this.#members.set(tally, { view, family });
      else this.#members.delete(tally);
      family.size += follows ? 1 : -1;
      if (family.size > 0) this.#families.set(family.name, family);
      else this.#families.delete(family.name);
    }
  }

  /**
   * Brings the tallies up to date, and returns their views. Those of a principal whose counts would take
   * too long are emptied, to be counted again in their share.
   */
  applyMoves(moves: readonly Move[]): Set<CountView> {
    const touched = new Set<CountView>();
    const visits = new Visits(moves.length);
    const empty = (tally: Tally) => {
      const { view } = this.#members.get(tally)!;
      tally.clear();
      this.noteTallies(view);
      touched.add(view);
    };
    this.itemsChanged();
    if (this.#families.size * moves.length > visits.allowed) {
      this.#beyondFamilies(visits.allowed / moves.length).forEach(empty);
    }
    for (const move of moves) {
      for (const tally of this.#talliesFor(move)) {
        const { view } = this.#members.get(tally)!;
        if (!visits.take(shareOf(view), tally.plan.filter.search, ...move)) empty(tally);
        else {
          const groups = tally.move(...move);
          visits.add(shareOf(view), Math.max(0, groups / GROUPS_PER_VISIT - 1));
          if (groups > 0) touched.add(view);
        }
      }
    }
    return touched;
  }

  #talliesFor([former, now]: Move): Set<Tally> {
    const found = new Set<Tally>();
    const isSame = (path: FieldPath) => equal(valueAt(former!, path), valueAt(now!, path));
    for (const { equal, paths, byPrefix } of this.#families.values()) {
      if (former && now && paths?.every(isSame)) continue;
      for (const item of [former, now]) {
        for (const prefix of item ? keysOfItem(equal, item) : []) {
          for (const tally of byPrefix.get(prefix)) found.add(tally);
        }
      }
    }
    return found;
  }

  #familyOf({ plan: { filter, fields }, keepsItems }: Tally): Family {
    const { equal, reading } = filter;
    const paths = keepsItems ? undefined : fields.map((name) => fieldPath(name, reading.defaults));
    const name = JSON.stringify([equal, paths]);
    return this.#families.get(name) ?? { name, equal, paths, byPrefix: new SetMap(), size: 0 };
  }

  /** The tallies that are not of the first `count` families of their principal. */
  #beyondFamilies(count: number): Tally[] {
    return [...Map.groupBy(this.#members, ([, { view }]) => shareOf(view)).values()]
      .flatMap((own) => [...Map.groupBy(own, ([, { family }]) => family).values()].slice(count))
      .flat().map(([tally]) => tally);
  }
}
