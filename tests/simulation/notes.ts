import { type DID, type LiveQuery, StoreError, type Transaction } from "../../mod.ts";
import { pick } from "../support/mutate.ts";
import type { Person } from "../support/world.ts";
import { type Ledger, NEWEST, newNote, type Note } from "./ledger.ts";
import { type Change, type Entry, notesAfter, numberOf } from "./model.ts";
import type { Stage } from "./workload.ts";

/** How many rows a list starts with, and gains with each `more()`. */
const STEP = 3;

const idOf = (token: string) => `n${numberOf(token)}`;

/** Fills the first space, so that its lists have further pages from the start. */
export function addFirstNotes(
  { checker, people: [{ client, did: by }], spaces: [space] }: Pick<
    Stage,
    "checker" | "people" | "spaces"
  >,
): Promise<void> {
  const tokens = Array.from({ length: 2 * STEP + 1 }, () => checker.newToken(space));
  return client.transact(space, (tx) => {
    for (const token of tokens) {
      tx.item<Note>("notes", idOf(token)).set(newNote(token));
      tx.cell("log").push({ token, by, note: ["add", idOf(token)] });
    }
  });
}

/** Does in a transaction what a ledger's `note` handler does. */
export function editNote(
  tx: Transaction,
  { token, by, change }: { token: string; by: string; change: Change },
): void {
  const [kind, id] = change;
  const note = tx.item<Note>("notes", id);
  const isGone = kind !== "add" && !note.get();
  if (kind === "add") note.set(newNote(token));
  if (kind === "edit" && !isGone) note.key("tokens").push(token);
  if (kind === "remove" && !isGone) note.delete();
  tx.cell("log").push({ token, by, ...!isGone && { note: change } });
}

/** One client's queries of one space's notes. */
interface Lists {
  readonly newest: LiveQuery<Note>;
  readonly growing: LiveQuery<Note>;
  /** How many rows `growing` must have, if there are that many notes. */
  length: number;
  /** Whether the store has failed since they were last live. One that it could not refill is behind. */
  wasCutOff: boolean;
}

/**
 * A collection that hosts and handlers both change. Each change is in the log too, so the log that a
 * client shows says what its queries must show.
 */
export class Notes {
  readonly #stage: Stage;
  readonly #lists = new Map<Person, Map<DID, Lists>>();

  constructor(stage: Stage) {
    this.#stage = stage;
    for (const person of stage.people) {
      const open = (space: DID) => [space, this.#open(person, space)] as const;
      this.#lists.set(person, new Map(stage.spaces.map(open)));
    }
  }

  /** Has someone change a note, or ask for more of them. Returns what they did. */
  act(): string {
    const { random, checker, people, spaces } = this.#stage;
    const [person, space] = [pick(random, people), random() < 0.8 ? spaces[0] : spaces[1]];
    const rows = this.idsShown(person, space);
    const kind = rows.length < 2
      ? "add"
      : pick(random, ["add", "add", "edit", "edit", "remove", "more", "more"] as const);
    const what = `client ${people.indexOf(person)} ${kind} of notes in space ${
      spaces.indexOf(space)
    }`;
    if (kind === "more") {
      checker.call(what, this.#more(this.#lists.get(person)!.get(space)!));
      return what;
    }
    const { client, did: by } = person;
    const token = checker.newToken(space);
    const id = kind === "add" ? idOf(token) : pick(random, rows);
    const change: Change = [kind, id];
    const write = { space, token, person, reads: kind === "add" ? undefined : id };
    const byHandler = random() < 0.6;
    // The ids that handlers make depend on earlier seeds, and would keep a story from replaying.
    const row = kind === "add" ? "" : `, row ${rows.indexOf(id)}`;
    const deed = `${what}${row}${byHandler ? ", by event" : ""} (${token})`;
    const done = byHandler
      ? client.piece<typeof Ledger>(space).handlers.note({ token, change })
      : client.transact(space, (tx) => editNote(tx, { token, by, change }));
    checker.call(deed, done, byHandler ? { ...write, home: space } : write);
    return deed;
  }

  idsShown(person: Person, space: DID): string[] {
    const { state } = this.#lists.get(person)!.get(space)!.newest;
    return state.status === "ready" ? state.value.items.map(({ id }) => id) : [];
  }

  /** Holds a client's queries, and their rows as cells, to the log that it shows. */
  check(person: Person, space: DID, log: readonly Entry[], fail: (what: string) => void): void {
    const { checker, random } = this.#stage;
    const { newest, growing, length, wasCutOff } = this.#lists.get(person)!.get(space)!;
    const all = [...notesAfter(log)]
      .map(([id, tokens]) => ({ id, value: { number: numberOf(tokens[0]), tokens } }))
      .sort((a, b) => b.value.number - a.value.number);
    const isUnanswered = (token: string) => !checker.isDurable({ space, token });
    // A query can't fill the place of a row whose removal is pending.
    const removals = log.slice(-person.client.connection.state.pendingWrites || log.length)
      .filter(({ note }) => note?.[0] === "remove").length;
    // A list that has grown by its own pending rows lives on the shorter window until its own arrives.
    const least = growing.state.status === "ready" && growing.state.pending
      ? Math.max(STEP, length - STEP)
      : length;
    for (const [{ state }, limit] of [[newest, NEWEST.limit], [growing, least]] as const) {
      if (state.status !== "ready" || (state.stale && wasCutOff)) continue;
      const { items } = state.value;
      const rows = items.map(({ id, value }) => ({ id, value }));
      if (JSON.stringify(rows) !== JSON.stringify(all.slice(0, items.length))) {
        fail(`a query shows ${JSON.stringify(items)}, and the log ${JSON.stringify(all)}`);
      }
      if (items.length < Math.min(limit - removals, all.length)) {
        fail("a query lacks rows");
      }
      if (items.some(({ value }) => value.tokens.some(isUnanswered))) {
        checker.count("pending note");
        if (!state.pending) fail("a query shows an unanswered write and is not pending");
        if (items.some(({ value, pending }) => !pending && value.tokens.some(isUnanswered))) {
          fail("an item shows an unanswered write and is not pending");
        }
      }
      // Looking at a cell starts to watch it, and most rows should stay unwatched.
      if (items.length === 0 || random() > 0.03) continue;
      const { id, value } = pick(random, [...items]);
      const row = person.client.collection(space, "notes").cell(id).state;
      checker.count("row as a cell");
      if (row.status !== "ready" || JSON.stringify(row.value) !== JSON.stringify(value)) {
        fail(`the row ${id} is ${JSON.stringify(row)} as a cell`);
      }
    }
  }

  /** Holds a ledger's output to the host's own query. */
  checkOutput(person: Person, space: DID, fail: (what: string) => void): void {
    const query = this.#lists.get(person)!.get(space)!.newest.state;
    const output = person.client.piece<typeof Ledger>(space).outputs.newest.state;
    if (query.status !== "ready" || output.status !== "ready") return;
    if (JSON.stringify(output.value) !== JSON.stringify(query.value.items)) {
      fail("an output and a query show different notes");
    }
  }

  #open({ client }: Person, space: DID): Lists {
    const [newest, growing] = [NEWEST.limit, STEP].map((limit) => {
      const query = client.collection<Note>(space, "notes").query({ ...NEWEST, limit });
      let was = "loading";
      query.subscribe(({ status }) => {
        if (status === "loading" && was === "ready") {
          this.#stage.checker.fail(9, "a list is loading again");
        }
        was = status;
      });
      return query;
    });
    client.piece<typeof Ledger>(space).outputs.newest.subscribe(() => {});
    const lists = { newest, growing, length: STEP, wasCutOff: false };
    const noteCutOff = () => {
      const isLive = newest.state.status === "ready" && !newest.state.stale;
      lists.wasCutOff = client.connection.state.error instanceof StoreError ||
        (lists.wasCutOff && !isLive);
    };
    client.connection.subscribe(noteCutOff);
    newest.subscribe(noteCutOff);
    return lists;
  }

  async #more(lists: Lists): Promise<void> {
    const { growing, length } = lists;
    await growing.more();
    const { state } = growing;
    if (state.status !== "ready") return;
    if (state.value.items.length <= length) {
      // At the end of the list it stays as it was.
      if (state.value.next && !state.pending) this.#stage.checker.fail(9, "more() added no rows");
      return;
    }
    this.#stage.checker.count("more rows");
    lists.length = Math.max(lists.length, length + STEP);
  }
}
