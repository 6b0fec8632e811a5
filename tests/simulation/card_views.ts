// The queries and counts that simulated people open on their cards.
import type { Collection, LiveView, Page, Query } from "../../mod.ts";
import { count, evaluate, type Filter, type Row } from "../queries/model.ts";

export interface CardView {
  readonly kind: "query" | "search" | "count";
  open(cards: Pick<Collection, "query" | "count">): LiveView<unknown>;
  /** The text of a value that it shows. */
  shown(value: unknown): string;
  /** That text according to the model. */
  expected(rows: Iterable<Row>): string;
}

const NAMES = ["Ace of spades", "ace", "Äce of hearts", "Queen", "queen of spades", "红桃皇后"];
const TAGS = [[], ["red"], ["red", "high"], ["high", "high"], ["low"]];

/** A card whose other fields follow from two numbers. */
export function card(suit: number, rank: number): Record<string, unknown> {
  const mixed = 3 * rank + suit;
  return { suit, rank, tags: TAGS[mixed % TAGS.length], face: { name: NAMES[(rank + suit) % 6] } };
}

function list(query: Query): CardView {
  return {
    kind: query.search ? "search" : "query",
    open: (cards) => cards.query(query),
    shown: (page) =>
      JSON.stringify([(page as Page<unknown>).items, !!(page as Page<unknown>).next]),
    expected(rows) {
      const all = evaluate(rows, query).map(([id, value, space]) => ({ space, id, value }));
      return JSON.stringify([all.slice(0, query.limit), all.length > query.limit!]);
    },
  };
}

function tally(query: Filter & { by?: string }): CardView {
  return {
    kind: "count",
    open: (cards) => cards.count(query),
    shown: (value) => JSON.stringify(value),
    expected: (rows) => JSON.stringify(count(rows, query)),
  };
}

const search = (text: string) => ({ text, fields: ["$.face.name"] });

export const CARD_VIEWS: readonly CardView[] = [
  list({ orderBy: { rank: "desc" }, limit: 3 }),
  list({ where: { suit: { in: [0, 1] }, rank: { gte: 2 } }, orderBy: { rank: "asc" }, limit: 4 }),
  list({ where: { rank: { lt: 5 } }, orderBy: { $id: "asc" }, limit: 2 }),
  list({ where: { tags: { contains: "high" } }, orderBy: { rank: "desc" }, limit: 3 }),
  list({ where: { rank: { ne: 6 } }, orderBy: { "$.face.name": "asc-folded" }, limit: 4 }),
  list({ search: search("SPA ace"), orderBy: { rank: "asc" }, limit: 3 }),
  list({ search: search("q"), where: { suit: 1 }, orderBy: { rank: "desc" }, limit: 2 }),
  tally({ where: { suit: 1 } }),
  tally({ by: "tags" }),
  tally({ search: search("ace"), by: "suit" }),
];
