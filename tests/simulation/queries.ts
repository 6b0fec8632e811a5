import type { DID, LiveView } from "../../mod.ts";
import { rootOf } from "../../protocol/identity/space_did.ts";
import { Draft } from "../../protocol/json/draft.ts";
import type { Changes } from "../../storage/server/store/store.ts";
import type { Row } from "../queries/model.ts";
import { pick } from "../support/mutate.ts";
import type { Person } from "../support/world.ts";
import { card, CARD_VIEWS, type CardView } from "./card_views.ts";
import type { Checker } from "./checker.ts";
import type { Stage } from "./workload.ts";

const PREFIX = ":item:cards/";

interface Books {
  readonly items: Map<string, Record<string, unknown>>;
  /** For each view, every value that it has had after a durable write, in order. */
  readonly values: string[][];
}

/** Live queries and counts: the work that changes their items, and the rules that they must keep. */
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
          tx.item("cards", `c${i}`).set(card(i % 3, i < 12 ? i : 6));
        }
      });
    }
  }

  /** Has someone change an item, or open a query. Returns what they did. */
  act({ random, checker, people, spaces }: Stage): string {
    const kind = pick(random, ["open", "open", "under", "set", "set", "move", "delete", "draft"]);
    const [person, space] = [pick(random, people), pick(random, spaces)];
    const { client, did: by } = person;
    const what = `client ${people.indexOf(person)} ${kind} of cards in space ${
      spaces.indexOf(space)
    }`;
    const [id, suit, rank] = [14, 3, 14].map((below) => Math.floor(random() * below));
    const index = Math.floor(random() * CARD_VIEWS.length);
    if (kind === "open") this.#followIn(person, space, index);
    else if (kind === "under") this.#followUnder(person, rootOf(space), CARD_VIEWS[index]);
    else if (kind === "draft") {
      const own = client.collection(space, "cards", { scope: "user" });
      checker.call(what, own.cell(`c${id}`).set({ ...card(suit, rank), note: `#only ${by}#` }));
      checker.call(what, CARD_VIEWS[index].open(own).get());
    } else {
      // The token is in the log too, so that the checker knows who may be sent the item.
      const token = checker.newToken(space);
      const done = client.transact(space, (tx) => {
        const item = tx.item<Record<string, unknown>>("cards", `c${id}`);
        if (kind === "set") item.set({ ...card(suit, rank), token });
        else if (kind === "move") item.key("rank").set(rank);
        else item.delete();
        tx.cell("log").push({ token, by });
      });
      checker.call(what, done, { space, token, person });
    }
    return what;
  }

  durable({ documents }: Changes): void {
    const changed = documents.filter(({ key }) => key.startsWith(PREFIX));
    for (const [space, changes] of Map.groupBy(changed, ({ space }) => space)) {
      const { items, values } = this.#books.get(space) ??
        { items: new Map(), values: CARD_VIEWS.map((): string[] => []) };
      this.#books.set(space, { items, values });
      for (const { key, patch } of changes) {
        const id = key.slice(PREFIX.length);
        const draft = new Draft(structuredClone(items.get(id)));
        draft.apply(structuredClone(patch));
        if (draft.exists) items.set(id, draft.value as Record<string, unknown>);
        else items.delete(id);
      }
      CARD_VIEWS.forEach((view, i) => values[i].push(view.expected(items)));
    }
  }

  /** Once the faults have stopped. */
  finish(): void {
    for (const check of this.#lastChecks) check();
  }

  /** Each confirmed value of a view in one space must be one that it has had, and never an earlier one. */
  #followIn(person: Person, space: DID, index: number): void {
    const [checker, view] = [this.#checker, CARD_VIEWS[index]];
    const values = this.#books.get(space)!.values[index];
    const live = view.open(person.client.collection(space, "cards"));
    let reached = 0;
    this.#follow(person, live, view.kind, (value) => {
      const found = values.indexOf(view.shown(value), reached);
      if (found >= 0) return void (reached = found);
      const fault = values.includes(view.shown(value)) ? "went back" : "never was";
      checker.fail(6, `a confirmed ${view.kind} ${fault}`);
    });
    person.client.addEventListener("spaceaccesslost", (event) => {
      if (event.space === space && live.state.status !== "denied") {
        checker.fail(3, `a ${view.kind} does not show the denial`);
      }
    });
    this.#lastChecks.push(() => {
      const expected = this.#mayRead(person, space) ? values.at(-1)! : "denied";
      this.#checkSettled(live, view, expected);
    });
  }

  /**
   * A view across a tree must lose a space's items with the space, and in the end have all that it may,
   * apart from what only `"*"` admits it to.
   */
  #followUnder(person: Person, under: DID, view: CardView): void {
    const live = view.open(person.client.collection({ under }, "cards"));
    this.#follow(person, live, `${view.kind} across spaces`);
    person.client.addEventListener("spaceaccesslost", ({ space }) => {
      if (live.state.status === "ready" && view.shown(live.state.value).includes(`"${space}"`)) {
        this.#checker.fail(3, "a query across spaces still has the items of a lost one");
      }
    });
    this.#lastChecks.push(() => {
      const isPublic = (space: DID) =>
        space !== under && this.#checker.access.now.standing(space, person.did).reason === "anyone";
      const rows = [...this.#books]
        .filter(([space]) =>
          rootOf(space) === under && this.#mayRead(person, space) && !isPublic(space)
        )
        .flatMap(([space, { items }]) => [...items].map((item): Row => [...item, space]));
      this.#checkSettled(live, view, view.expected(rows));
    });
  }

  #follow(
    { client }: Person,
    live: LiveView<unknown>,
    kind: string,
    onConfirmed?: (value: unknown) => void,
  ): void {
    const checker = this.#checker;
    live.subscribe((state) => {
      if (client.connection.state.status === "closed") return;
      // With the disk full no index can be built, and an app has to ask again.
      if (state.status === "failed" && state.error.code === "index") {
        return void client.synced().then(() => live.get()).catch(() => {});
      }
      if (state.status === "absent" || state.status === "failed") {
        return checker.fail(1, `a ${kind} is ${state.status} ${"error" in state && state.error}`);
      }
      const isPending = state.status === "ready" && state.pending;
      checker.count(`${kind} ${isPending ? "pending" : state.status}`);
      if (state.status === "ready" && !isPending) onConfirmed?.(state.value);
    });
  }

  #checkSettled({ state }: LiveView<unknown>, view: CardView, expected: string): void {
    const isSettled = state.status === "ready" && !state.pending && !state.stale;
    const shown = isSettled ? view.shown(state.value) : state.status;
    if (shown !== expected) this.#checker.fail(6, `a ${view.kind} is ${shown}, not ${expected}`);
  }

  #mayRead({ did }: Person, space: DID): boolean {
    return this.#checker.model(space).levelOf(did) !== "NONE";
  }
}
