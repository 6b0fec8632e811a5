import type { Cell, DID, TransactionCell } from "../../mod.ts";
import { Draft } from "../../protocol/json/draft.ts";
import type { Changes } from "../../storage/server/store/store.ts";
import { pick } from "../support/mutate.ts";
import type { Call, Checker } from "./checker.ts";
import type { Change } from "./model.ts";
import type { Stage } from "./workload.ts";

/** An item's id is the token of the write that added it. */
type Shelf = { id: string; tokens: string[] }[];

/** An array in each space, which is written through indexes. A write must hit the item that its writer saw. */
export class Shelves {
  readonly #checker: Checker;
  readonly #durable = new Map<DID, Draft>();
  /** For each edit's token, the item that its writer saw. */
  readonly #meant = new Map<string, string>();
  /** For each item, the calls that were meant to remove it. */
  readonly #removals = new Map<string, Call[]>();
  readonly #edited = new Set<string>();
  readonly #removed = new Set<string>();

  constructor(checker: Checker) {
    this.#checker = checker;
  }

  watch({ people, spaces }: Stage): void {
    for (const { client } of people) {
      for (const space of spaces) client.cell(space, "shelf").subscribe(() => {});
    }
  }

  /** Has some people change a shelf at the same moment. Returns what they did. */
  act(stage: Stage): string {
    const { random, spaces } = stage;
    const space = random() < 0.8 ? spaces[0] : spaces[1];
    const length = pick(random, [1, 3]);
    return Array.from({ length }, () => this.#change(stage, space)).join("; ");
  }

  durable({ documents }: Changes): void {
    for (const { space, key, patch } of documents) {
      if (key !== ":shelf") continue;
      const shelf = this.#durable.get(space) ?? new Draft([]);
      this.#durable.set(space, shelf);
      for (const operation of structuredClone(patch)) {
        const before = shelf.value as Shelf;
        shelf.apply([operation]);
        this.#checkStep(before, shelf.value as Shelf);
      }
    }
  }

  #checkStep(before: Shelf, after: Shelf): void {
    const fail = (what: string) => this.#checker.fail(9, `a write through an index ${what}`);
    for (const { id, tokens } of after) {
      const token = tokens.at(-1);
      if (!token || this.#edited.has(token)) continue;
      this.#edited.add(token);
      if (this.#meant.get(token) !== id) fail(`edited ${id}, which its writer did not mean`);
    }
    for (const { id } of before) {
      if (after.some((item) => item.id === id)) continue;
      this.#removed.add(id);
      this.#checker.atTheEnd(() => {
        const isMeant = this.#removals.get(id)?.some(({ fate }) =>
          fate.error?.outcome !== "rejected"
        );
        if (!isMeant) fail(`removed ${id}, which its writer did not mean`);
      });
    }
  }

  #change({ random, checker, people, spaces }: Stage, space: DID): string {
    const person = pick(random, people);
    const { client, did: by } = person;
    const cell = client.cell<Shelf>(space, "shelf");
    const seen = cell.state.status === "ready" ? cell.state.value : [];
    const index = Math.floor(random() * seen.length);
    const kind = seen.length < 2 ? "add" : pick<Change[0]>(random, ["add", "edit", "remove"]);
    const isPlain = kind !== "add" && random() < 0.5;
    const token = isPlain ? checker.newUnloggedToken(space) : checker.newToken(space);
    const id = kind === "add" ? token : seen[index].id;
    const change = (shelf: Cell<Shelf> | TransactionCell<Shelf>) => {
      const items = shelf as Cell<Shelf>;
      if (kind === "add") return items.push({ id, tokens: [] });
      return kind === "edit"
        ? items.key(index).key("tokens").push(token)
        : items.key(index).delete();
    };
    const what = `client ${people.indexOf(person)} ${isPlain ? "plain " : ""}${kind} of ${id} ` +
      `on shelf ${spaces.indexOf(space)} (${token})`;
    if (kind === "edit") this.#meant.set(token, id);
    const done = isPlain ? change(cell) : client.transact(space, (tx) => {
      change(tx.cell<Shelf>("shelf"));
      tx.cell("log").push({ token, by });
    });
    const call = checker.call(what, done, isPlain ? undefined : { space, token, person });
    if (kind === "remove") this.#removals.set(id, [...this.#removals.get(id) ?? [], call]);
    if (kind !== "add") checker.atTheEnd(() => this.#checkOutcome(call, [kind, id], token, space));
    return what;
  }

  #checkOutcome({ what, fate }: Call, [kind, id]: Change, token: string, space: DID): void {
    const checker = this.#checker;
    const isOnShelf = checker.isDurable({ space, token: id }) && !this.#removed.has(id);
    const isDone = kind === "edit" ? this.#edited.has(token) : !isOnShelf;
    if (fate.status === "resolved" && !isDone) checker.fail(9, `${what} missed its item`);
    if (kind === "edit" && isDone && fate.error?.outcome === "rejected") {
      checker.fail(6, `${what} was applied and reported as rejected`);
    }
    if (fate.error?.code !== "absent") return;
    checker.count("item gone");
    if (isOnShelf) checker.fail(9, `${what} did not find an item that is there`);
  }
}
