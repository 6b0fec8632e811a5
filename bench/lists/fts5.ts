// The same issues in SQLite's own full-text index, read on this thread with no server between.
import { DatabaseSync } from "node:sqlite";
import type { Trial } from "../organisations/report.ts";
import { cachedFolder } from "./cache.ts";
import { issue } from "./issues.ts";
import { PAGE, timed } from "./pages.ts";
import { SIZES } from "./site.ts";
import { VOCABULARY } from "./text.ts";

/** What people type, by its kind. Each has a full page of matches. */
export const SEARCHES: Readonly<Record<string, string>> = {
  "a common word": "error",
  "a middling word": VOCABULARY[1_000],
  "a rare word": VOCABULARY[5_000],
  "two words": `login ${VOCABULARY[100]}`,
  "two letters": "pr",
  "four letters": VOCABULARY[2_000].slice(0, 4),
};

function makeIndex(folder: string): void {
  const db = new DatabaseSync(`${folder}/fts5.db`);
  db.exec(`BEGIN;
    CREATE TABLE issues (n INTEGER PRIMARY KEY, updated INTEGER, value TEXT);
    CREATE VIRTUAL TABLE words USING fts5(
      title, body, content='', tokenize='unicode61 remove_diacritics 2')`);
  const addItem = db.prepare("INSERT INTO issues VALUES (?, ?, ?)");
  const addWords = db.prepare("INSERT INTO words (rowid, title, body) VALUES (?, ?, ?)");
  for (let n = 0; n < SIZES.large; n++) {
    const value = issue(n);
    addItem.run(n, value.updated, JSON.stringify(value));
    addWords.run(n, value.title, value.body);
  }
  db.exec("INSERT INTO words (words) VALUES ('optimize'); COMMIT");
  db.close();
}

export interface Fts5 extends Disposable {
  /**
   * A trial that gets and parses the last 50 issues that have each word of `text` as a prefix. For
   * `"updated"`, FTS5 has to sort every match. `"rowid"` is the order of its own index.
   */
  trial(text: string, order: "updated" | "rowid"): Trial;
  /** Gets and parses the issues with these numbers in one statement, as a trial does. */
  load(numbers: readonly number[]): unknown[];
}

export async function openFts5(): Promise<Fts5> {
  const folder = await cachedFolder(import.meta.url, makeIndex);
  const db = new DatabaseSync(`${folder}/fts5.db`, { readOnly: true });
  db.exec("PRAGMA cache_size = -400000");
  const byNumber = db.prepare(
    "SELECT issues.value FROM json_each(?) AS wanted JOIN issues ON n = wanted.value",
  );
  return {
    load: (numbers) =>
      byNumber.all(JSON.stringify(numbers)).map(({ value }) => JSON.parse(value as string)),
    trial(text, order) {
      const select = db.prepare(`SELECT value FROM words JOIN issues ON n = words.rowid
        WHERE words MATCH ? ORDER BY ${
        order === "rowid" ? "words.rowid" : order
      } DESC LIMIT ${PAGE}`);
      const match = text.split(" ").map((word) => `"${word}"*`).join(" ");
      return () =>
        timed(() => {
          const { length } = select.all(match).map(({ value }) => JSON.parse(value as string));
          if (length !== PAGE) throw new Error(`FTS5 has ${length} items for "${text}"`);
        });
    },
    [Symbol.dispose]: () => db.close(),
  };
}
