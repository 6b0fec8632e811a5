// A plain filter and sort: a reading of the documented rules that shares no code with the product.
import type { Query } from "../../mod.ts";

export type Value = Record<string, unknown>;
/** Only an item of a query across spaces has a space. */
export type Row = [id: string, value: Value, space?: string];
export type Filter = Pick<Query, "where" | "search">;

export const rank = (v: unknown): number =>
  v == null
    ? 0
    : v === false
    ? 1
    : v === true
    ? 2
    : { number: 3, string: 4 }[typeof v as "number"] ?? 5;

const compare = (a: unknown, b: unknown): number =>
  rank(a) - rank(b) || (rank(a) === 3 || rank(a) === 4 ? +(a! > b!) - +(a! < b!) : 0);

/** Right for the letters that the tests use. */
const fold = (text: string): string =>
  text.normalize("NFKD").replace(/[\u0300-\u036f]/g, "").toLowerCase().replaceAll("ß", "ss")
    .normalize();

const segmenter = new Intl.Segmenter("en", { granularity: "word" });
const knownWords = new Map<string, string[]>();

/** The cases have no Korean letter that takes two keys, so a final consonant need only become an initial. */
const runsOf = (text: string): string[] =>
  fold(text).replace(/[가-힣]+/g, (run) => ` ${run.normalize("NFD")} `)
    .replace(/[\u11a8\u11ab]/g, (final) => final === "\u11a8" ? "\u1100" : "\u1102")
    .match(/[\p{L}\p{N}][\p{L}\p{N}\p{M}]*/gu) ?? [];

const UNSPACED = /[\p{scx=Han}\p{scx=Hira}\p{scx=Kana}\p{sc=Thai}]/u;

/** Whether a run of a search, from `at` on, can be cut into an item's words and the starts of them. */
function isMadeOf(run: string, words: string[], at = 0): boolean {
  const isStart = (piece: string) => words.some((word) => word.startsWith(piece));
  if (isStart(run.slice(at))) return true;
  const own = wordsOf(run).map((_, i, all) => all.slice(0, i).join("").length);
  for (let end = at + 1; end < run.length; end++) {
    if (!own.includes(end) && !UNSPACED.test(run[end - 1] + run[end])) continue;
    const isOwn = own.includes(at) && own[own.indexOf(at) + 1] === end;
    const piece = run.slice(at, end);
    if ((isOwn ? isStart(piece) : words.includes(piece)) && isMadeOf(run, words, end)) return true;
  }
  return false;
}

function wordsOf(text: string): string[] {
  if (!knownWords.has(text)) {
    const segments = [...segmenter.segment(runsOf(text).join(" "))];
    knownWords.set(text, segments.filter((it) => it.isWordLike).map((it) => it.segment));
  }
  return knownWords.get(text)!;
}

function fieldOf([id, value]: Row, field: string): unknown {
  if (field === "$id") return id;
  let found: unknown = value;
  for (const key of field.startsWith("$.") ? field.split(".").slice(1) : [field]) {
    if (rank(found) < 5 || Array.isArray(found) || !Object.hasOwn(found!, key)) return null;
    found = (found as Value)[key];
  }
  return found;
}

function holds(value: unknown, [operator, operand]: [string, unknown]): boolean {
  const operands = [operand].flat();
  const isAmong = (one: unknown, list: unknown[]) => list.some((it) => compare(one, it) === 0);
  if (operator === "in") return isAmong(value, operands);
  if (operator === "ne" || operator === "notIn") return !isAmong(value, operands);
  if (operator === "contains") {
    return operands.every((member) => Array.isArray(value) && isAmong(member, value));
  }
  const sign = compare(value, operand);
  return rank(value) === rank(operand) &&
    { gt: sign > 0, gte: sign >= 0, lt: sign < 0, lte: sign <= 0 }[operator]!;
}

export function matches(row: Row, { where = {}, search }: Filter): boolean {
  const passes = Object.entries(where).every(([field, test]) =>
    Object.entries(typeof test === "object" && test ? test : { in: [test] })
      .every((part) => holds(fieldOf(row, field), part))
  );
  if (!passes || !search) return passes;
  const words = search.fields.flatMap((field) => fieldOf(row, field))
    .flatMap((text) => typeof text === "string" ? wordsOf(text) : []);
  return runsOf(search.text).every((run) => isMadeOf(run, words));
}

/** The query's `orderBy` must be an object. */
export function orderOf({ orderBy }: Query): (x: Row, y: Row) => number {
  const order = Object.entries(orderBy as Record<string, string>);
  const lastSign = order.at(-1)![1].startsWith("desc") ? -1 : 1;
  return (x, y) => {
    for (const [field, way] of order) {
      const [a, b] = [fieldOf(x, field), fieldOf(y, field)]
        .map((it) => way.endsWith("folded") && typeof it === "string" ? fold(it) : it);
      if (compare(a, b)) return compare(a, b) * (way.startsWith("desc") ? -1 : 1);
    }
    return lastSign * compare(x[0], y[0]) || compare(x[2], y[2]);
  };
}

/** All the matches in order, whatever the limit. */
export function evaluate(rows: Iterable<Row>, query: Query): Row[] {
  return [...rows].filter((row) => matches(row, query)).sort(orderOf(query));
}

export function count(rows: Iterable<Row>, { by, ...filter }: Filter & { by?: string }) {
  const found = [...rows].filter((row) => matches(row, filter));
  if (by === undefined) return found.length;
  const values = found.flatMap((row) => [...new Set([fieldOf(row, by)].flat())])
    .filter((value) => rank(value) < 5);
  return [...Map.groupBy(values, (value) => value)]
    .map(([value, { length }]) => ({ value, count: length }))
    .sort((x, y) => compare(x.value, y.value));
}
