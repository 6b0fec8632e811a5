// Random items and queries of a tracker, drawn from few enough values that they often meet.
import * as z from "zod";
import type { Query } from "../../../mod.ts";
import { versioned } from "../../../protocol/schema/versioned.ts";
import { pick } from "../../support/mutate.ts";
import type { Filter, Value } from "../model.ts";

const STATUSES = ["open", "open", "done", "done", "Done", null, 1, false];
const LABELS = ["bug", "bug", "ui", "ui", "Bug", "bug fix", "", "é", 1, "1", true, null];
const NAMES = ["Émile", "emile", "EMMA", "Zoë", "zoe", "Straße", "strasse", "anna", "Bo", "", 7];
const WORDS = [
  ...[
    "log",
    "log",
    "login",
    "Login",
    "LOGS",
    "in",
    "in",
    "index",
    "café",
    "Cafe\u0301",
    "cafeteria",
  ],
  ...["Straße", "ｌｏｇ", "ﬁle", "file", "404", "4040", "v2", "Привет", "приём", "l'école", "a_b"],
  ...["用户登录失败", "登录", "東京タワー", "ภาษาไทย", "한국어", "😀", "OR", "NOT", '"', "*", "%"],
  ...["パスワードをリセット", "ไม่สามารถเข้าสู่ระบบ", "v2登录", "하나"],
];
const GAPS = [" ", " ", " ", ", ", "-", ".", "\n", "\0", "\u00a0"];
const DIRECTIONS = ["asc", "desc", "asc-folded", "desc-folded"];

/** What an item that lacks one of these fields shows through `WITH_DEFAULTS`. */
export const DEFAULTS: Value = {
  status: "open",
  labels: ["bug"],
  title: "Log in",
  author: { name: "Zoë" },
};

export const WITH_DEFAULTS = z.looseObject({
  ...Object.fromEntries(
    Object.entries(DEFAULTS).map(([field, value]) => [field, z.unknown().default(value)]),
  ),
  ...Object.fromEntries(["rank", "body", "author.name"].map((it) => [it, z.unknown().optional()])),
});

const swapTexts = ({ title, body, ...rest }: Value): Value => ({
  ...rest,
  ...title !== undefined && { body: title },
  ...body !== undefined && { title: body },
});

/** Version 1 had the title and the body the other way round. */
export const VERSIONED = versioned({
  version: 2,
  schema: WITH_DEFAULTS,
  migrate: { 2: swapTexts },
  keeps: ["rank", "author.name"],
});

/** How an item of `VERSIONED` is stored at a version. */
export const storedForm = (item: Value, version: number): Value =>
  version === 1 ? swapTexts(item) : { ...item, $schemaVersion: version };

export class Cases {
  readonly #random: () => number;
  /** For each field, what makes a value of it. A few are of another type than the rest. */
  readonly #fields: Record<string, () => unknown> = {
    status: () => this.chance(0.05) ? ["open"] : this.one(STATUSES),
    rank: () => this.below(12),
    labels: () =>
      this.chance(0.1)
        ? this.one(["bug", null, [["bug"], { bug: 1 }], { 0: "bug" }])
        : this.some(0, 4, () => this.one(LABELS)),
    title: () => this.chance(0.05) ? 404 : this.#text(0, 4),
    body: () => this.chance(0.1) ? [this.#text(1, 2), 4, this.#text(1, 2)] : this.#text(0, 8),
    author: () =>
      this.chance(0.15)
        ? this.one(["Bo", null, {}, [{ name: "Bo" }]])
        : { name: this.one(NAMES), tags: this.some(0, 2, () => this.one(LABELS)) },
    "author.name": () => this.one(NAMES),
  };

  constructor(random: () => number) {
    this.#random = random;
  }

  chance = (share: number): boolean => this.#random() < share;
  below = (bound: number): number => Math.floor(this.#random() * bound);
  one = <T>(items: readonly T[]): T => pick(this.#random, items);
  some = <T>(least: number, most: number, make: () => T): T[] =>
    Array.from({ length: least + this.below(most - least + 1) }, make);

  item(): Value {
    const fields = Object.entries(this.#fields).filter(() => this.chance(0.85));
    return Object.fromEntries(fields.map(([field, make]) => [field, make()]));
  }

  field(): [name: string, value: unknown] {
    const [name, make] = this.one(Object.entries(this.#fields));
    return [name, make()];
  }

  filter(): Filter {
    const where = Object.fromEntries(this.some(0, 2, () => this.#condition())) as Filter["where"];
    if (this.chance(0.6)) return { where };
    // Most words are cut short, as while someone types.
    const text = this.some(0, 2, () => [...this.#word()].slice(0, 1 + this.below(7)).join(""));
    const fields = this.one([["title"], ["title", "body"], ["body", "$.author.name", "labels"]]);
    return { where, search: { text: text.join(this.one(GAPS)), fields } };
  }

  query(): Query {
    const field = () => this.one(["rank", "rank", "title", "status", "$.author.name", "$id"]);
    const order = this.some(1, 2, field)
      .map((field) => [field, this.one(field === "$id" ? DIRECTIONS.slice(0, 2) : DIRECTIONS)]);
    return {
      ...this.filter(),
      orderBy: Object.fromEntries(order),
      limit: this.one([1, 3, 10, 40]),
    };
  }

  count(): Filter & { by?: string } {
    const by = this.one(["status", "labels", "$.author.name", "$.author.tags", "rank"]);
    return { ...this.filter(), ...this.chance(0.6) && { by } };
  }

  /** Some are rare, so that a short prefix stands for many words. */
  #word(): string {
    return this.chance(0.25) ? `lo${this.below(2_000).toString(36)}` : this.one(WORDS);
  }

  #text(least: number, most: number): string {
    return this.some(least, most, () => this.#word() + this.one(GAPS)).join("");
  }

  #condition(): [field: string, test: unknown] {
    const { one, some, below } = this;
    const members = () => this.chance(0.7) ? one(LABELS) : some(1, 2, () => one(LABELS));
    return one<() => [string, unknown]>([
      () => ["status", one(STATUSES)],
      () => ["status", { in: some(0, 3, () => one(STATUSES)) }],
      () => ["rank", { [one(["gt", "gte", "lt", "lte"])]: below(12) }],
      () => ["author.name", one(NAMES)],
      () => ["status", { ne: one(STATUSES) }],
      () => ["status", { notIn: some(0, 3, () => one(STATUSES)) }],
      () => ["labels", { contains: members() }],
      () => ["labels", { contains: members() }],
      () => ["$.author.tags", { contains: members() }],
      () => ["rank", { gte: below(6), ne: below(12) }],
      () => ["$.author.name", one([one(NAMES), null, { ne: one(NAMES) }, { gte: "a" }])],
    ])();
  }
}
