// An open list or count, and what the model says that it may show.
import { isDeepStrictEqual } from "node:util";
import { assert, assertEquals } from "@std/assert";
import type { CellState, DID, Live, Page, Query } from "../../../mod.ts";
import { count, evaluate, type Filter, matches, orderOf, type Row, type Value } from "../model.ts";
import type { Books } from "./books.ts";

export const isIncomplete = (state: CellState<unknown>): boolean =>
  state.status === "ready" && !!(state.value as Page<unknown>).incomplete;

/** One space, or with `isAcross` its subtree. */
export interface Place {
  readonly top: DID;
  readonly isAcross: boolean;
}

export abstract class Screen<T = unknown> {
  readonly live: Live<CellState<T>>;
  readonly place: Place;
  /** The one that it shows, unless it is across spaces. */
  readonly space: DID | undefined;
  readonly title: string;
  /** The states that it has had since the last check. */
  readonly states: CellState<T>[] = [];
  readonly close: () => void;
  readonly #filter: Filter;
  readonly #verdicts = new WeakMap<Row, boolean>();

  constructor(live: Live<CellState<T>>, filter: Filter, place: Place) {
    this.live = live;
    this.place = place;
    this.space = place.isAcross ? undefined : place.top;
    this.#filter = filter;
    this.title = `${this.constructor.name} ${place.isAcross ? "under" : "in"} ${place.top} ${
      JSON.stringify(filter)
    }`;
    this.close = live.subscribe((state) => this.states.push(state));
  }

  /** What it shows of `rows`, which all match, in the form that `read` gives. */
  protected abstract expect(rows: Row[]): unknown;
  protected abstract read(value: T): unknown;
  /** Checks a value that has the viewer's pending writes on top of the confirmed value `before`. */
  abstract checkPending(value: T, rows: Row[], before: T): void;

  /** The rows that match, in the spaces that are in `sight`. */
  rowsIn({ rows }: Books, sight: ReadonlySet<string>): Row[] {
    return rows.filter((row) => {
      if (!sight.has(row[2]!)) return false;
      if (!this.#verdicts.has(row)) this.#verdicts.set(row, matches(row, this.#filter));
      return this.#verdicts.get(row);
    });
  }

  /** What a state shows, and what it should once the client has caught up with `books`. */
  compare(state: CellState<T>, books: Books, sight: ReadonlySet<string>): [unknown, unknown] {
    const isSettled = state.status === "ready" && !state.pending && !state.stale;
    return [
      isSettled ? this.read(state.value) : state.status === "denied" ? "denied" : state,
      this.space && !sight.has(this.space) ? "denied" : this.expect(this.rowsIn(books, sight)),
    ];
  }

  /** In one space, each confirmed value was true at some moment of `history`, and none went back. */
  checkStates(history: readonly Books[]): void {
    let moment = 0;
    for (const state of this.states.splice(0)) {
      assert(state.status !== "absent" && state.status !== "failed", Deno.inspect(state));
      if (state.status !== "ready") continue;
      this.checkAny(state.value);
      if (state.pending || !this.space || isIncomplete(state)) continue;
      const sight = new Set([this.space]);
      while (!this.wasTrue(state.value, this.rowsIn(history[moment], sight))) {
        assert(++moment < history.length, `never was, or went back: ${JSON.stringify(state)}`);
      }
    }
  }

  protected wasTrue(value: T, rows: Row[]): boolean {
    return isDeepStrictEqual(this.read(value), this.expect(rows));
  }

  /** Checks what must hold of every value, pending or not. */
  protected checkAny(_value: T): void {}
}

const nameOf = ([id, , space]: Row): string => space + id;

type LiveList = Live<CellState<Page<unknown>>> & { more(): Promise<unknown> };

export class List extends Screen<Page<unknown>> {
  declare readonly live: LiveList;
  readonly query: Query;
  #length: number;
  #shown = new Set<string>();
  #departed = new Set<string>();

  constructor(live: LiveList, query: Query, place: Place) {
    super(live, query, place);
    this.query = query;
    this.#length = query.limit!;
  }

  /** Notes which items of the page at the last call no longer match. The client must have caught up. */
  noteDepartures(books: Books, sight: ReadonlySet<string>): void {
    const matching = new Set(this.rowsIn(books, sight).map(nameOf));
    this.#departed = this.#departed.union(this.#shown).difference(matching);
    const { state } = this.live;
    this.#shown = new Set(state.status === "ready" ? this.rowsOf(state.value).map(nameOf) : []);
  }

  /** The rows of a page that this list has seen go. */
  departedIn(page: Page<unknown>): Row[] {
    return this.rowsOf(page).filter((row) => this.#departed.has(nameOf(row)));
  }

  async more(): Promise<void> {
    const { state } = this.live;
    if (state.status !== "ready" || !state.value.next) return;
    await this.live.more();
    this.#length += this.query.limit!;
  }

  rowsOf({ items }: Page<unknown>): Row[] {
    return items.map((item) => [
      item.id,
      item.value as Value,
      this.space ?? (item as { space?: DID }).space,
    ]);
  }

  protected expect(rows: Row[], length = this.#length) {
    const all = evaluate(rows, { orderBy: this.query.orderBy });
    return { rows: all.slice(0, length), hasMore: all.length > length };
  }

  protected read(page: Page<unknown>) {
    return { rows: this.rowsOf(page), hasMore: !!page.next };
  }

  /** Past the end of a page that others follow, the client need not know what comes. */
  checkPending(page: Page<unknown>, rows: Row[], before: Page<unknown>): void {
    const [order, last] = [orderOf(this.query), this.rowsOf(before).at(-1)!];
    const known = rows.filter((row) => !before.next || order(row, last) <= 0);
    const length = Math.max(page.items.length, Math.min(known.length, this.#length));
    assertEquals(this.rowsOf(page), this.expect(rows, length).rows);
  }

  /** The page may be from before a `more()`. */
  protected override wasTrue(page: Page<unknown>, rows: Row[]): boolean {
    const lengths = [this.#length, Math.max(this.#length - this.query.limit!, this.query.limit!)];
    return lengths.some((length) => isDeepStrictEqual(this.read(page), this.expect(rows, length)));
  }

  protected override checkAny(page: Page<unknown>): void {
    const rows = this.rowsOf(page);
    assertEquals(rows, evaluate(rows, this.query), "an item is out of order or does not match");
    assertEquals(new Set(rows.map(nameOf)).size, rows.length, "doubled");
    assert(rows.length <= this.#length, "the page is too long");
  }
}

export class Count extends Screen {
  readonly #by: string | undefined;

  constructor(live: Live<CellState<unknown>>, query: Filter & { by?: string }, place: Place) {
    super(live, query, place);
    this.#by = query.by;
  }

  protected expect(rows: Row[]): unknown {
    return count(rows, { by: this.#by });
  }

  protected read(value: unknown): unknown {
    return value;
  }

  checkPending(value: unknown, rows: Row[]): void {
    assertEquals(value, this.expect(rows));
  }
}
