import type { DID, Page, Query } from "../../mod.ts";
import { Draft } from "../../protocol/json/draft.ts";
import type { Changes } from "../../storage/server/store/store.ts";
import { evaluate } from "../queries/model.ts";
import { pick } from "../support/mutate.ts";
import type { Checker } from "./checker.ts";
import type { Stage } from "./workload.ts";

const PREFIX = ":item:cards/";
const QUERIES: Query[] = [
  { orderBy: { rank: "desc" }, limit: 3 },
  { where: { suit: { in: [0, 1] }, rank: { gte: 2 } }, orderBy: { rank: "asc" }, limit: 4 },
  { where: { rank: { lt: 5 } }, orderBy: { $id: "asc" }, limit: 2 },
];

const textOf = (items: readonly unknown[], more: boolean) => JSON.stringify([items, more]);

interface Books {
  readonly items: Map<string, Record<string, unknown>>;
  /** For each query, every page that it has had after a durable write, in order. */
  readonly pages: string[][];
}

/** Live queries: the work that changes their items, and the rules that they must keep. */
export class Queries {
  readonly #checker: Checker;
  readonly #books = new Map<DID, Books>();
  readonly #lastChecks: (() => void)[] = [];

  constructor(checker: Checker) {
    this.#checker = checker;
  }

  /** Half of the time there are enough items for indexes, which are then built among the faults. */
  async prepare(
    { random, people, spaces }: Pick<Stage, "random" | "people" | "spaces">,
  ): Promise<void> {
    for (const space of spaces) {
      const size = pick(random, [6, 270]);
      await people[0].client.transact(space, (tx) => {
        for (let i = 0; i < size; i++) {
          tx.item("cards", `c${i}`).set({ suit: i % 3, rank: i < 12 ? i : 6 });
        }
      });
    }
  }

  /** Has someone change an item, or open a query. Returns what they did. */
  act({ random, checker, people, spaces }: Stage): string {
    const kind = pick(random, ["open", "open", "set", "set", "move", "delete", "draft"]);
    const [person, space] = [pick(random, people), pick(random, spaces)];
    const { client, did: by } = person;
    const what = `client ${people.indexOf(person)} ${kind} of cards in space ${
      spaces.indexOf(space)
    }`;
    const [id, suit, rank] = [14, 3, 14].map((below) => Math.floor(random() * below));
    if (kind === "open") this.#follow(person, space, suit);
    else if (kind === "draft") {
      const own = client.collection(space, "cards", { scope: "user" });
      checker.call(what, own.cell(`c${id}`).set({ suit, rank, note: `#only ${by}#` }));
      checker.call(what, own.query(QUERIES[0]).get());
    } else {
      // The token is in the log too, so that the checker knows who may be sent the item.
      const token = checker.newToken(space);
      const done = client.transact(space, (tx) => {
        const card = tx.item<Record<string, unknown>>("cards", `c${id}`);
        if (kind === "set") card.set({ suit, rank, token });
        else if (kind === "move") card.key("rank").set(rank);
        else card.delete();
        tx.cell("log").push({ token, by });
      });
      checker.call(what, done, { space, token, person });
    }
    return what;
  }

  durable({ documents }: Changes): void {
    const changed = documents.filter(({ key }) => key.startsWith(PREFIX));
    for (const [space, changes] of Map.groupBy(changed, ({ space }) => space)) {
      const { items, pages } = this.#books.get(space) ??
        { items: new Map(), pages: QUERIES.map((): string[] => []) };
      this.#books.set(space, { items, pages });
      for (const { key, patch } of changes) {
        const id = key.slice(PREFIX.length);
        const draft = new Draft(structuredClone(items.get(id)));
        draft.apply(structuredClone(patch));
        if (draft.exists) items.set(id, draft.value as Record<string, unknown>);
        else items.delete(id);
      }
      QUERIES.forEach((query, i) => {
        const all = evaluate(items, query).map(([id, value]) => ({ id, value }));
        pages[i].push(textOf(all.slice(0, query.limit), all.length > query.limit!));
      });
    }
  }

  /** Once the faults have stopped. */
  finish(): void {
    for (const check of this.#lastChecks) check();
  }

  #follow({ client, did }: Stage["people"][number], space: DID, index: number): void {
    const checker = this.#checker;
    const pages = this.#books.get(space)!.pages[index];
    const query = client.collection(space, "cards").query(QUERIES[index]);
    const shown = ({ items, next }: Page<unknown>) => textOf(items, !!next);
    let reached = 0;
    query.subscribe((state) => {
      if (client.connection.state.status === "closed") return;
      // With the disk full no index can be built, and an app has to ask again.
      if (state.status === "failed" && state.error.code === "index") {
        return void client.synced().then(() => query.get()).catch(() => {});
      }
      if (state.status === "absent" || state.status === "failed") {
        return checker.fail(1, `a query is ${state.status} ${"error" in state ? state.error : ""}`);
      }
      checker.count(
        `query ${state.status === "ready" && state.pending ? "pending" : state.status}`,
      );
      if (state.status !== "ready" || state.pending) return;
      const found = pages.indexOf(shown(state.value), reached);
      if (found >= 0) reached = found;
      else {checker.fail(
          6,
          `a confirmed page ${pages.includes(shown(state.value)) ? "went back" : "never was"}`,
        );}
    });
    client.addEventListener("spaceaccesslost", (event) => {
      if (event.space === space && query.state.status !== "denied") {
        checker.fail(3, "a query does not show the denial");
      }
    });
    this.#lastChecks.push(() => {
      const { state } = query;
      const agrees = checker.model(space).levelOf(did) === "NONE"
        ? state.status === "denied"
        : state.status === "ready" && !state.pending && !state.stale &&
          shown(state.value) === pages.at(-1);
      if (!agrees) checker.fail(6, `a query is ${state.status} and does not agree`);
    });
  }
}
