import { createHash } from "node:crypto";
import { LARGE } from "../../cache/large_values.ts";
import { type Content, Fold, textOf } from "../content.ts";
import type { Address } from "../store.ts";
import type { Database } from "./database.ts";
import { readDocuments } from "./documents.ts";
import type { Reader } from "./reader.ts";

/** A document whose tail has grown long. Its key is in JSON. */
export type LongTail = Address & { readonly size: number };

/** The bytes of documents that are folded before one write. */
const SLICE = 256 * 1024;
/** Past this many waiting documents, more are left for their next write to report. */
const MOST_WAITING = 16_384;

/**
 * Writes long tails into their values, a slice before each write. That changes no content, and only rows
 * that are still what it read, so it needs no fence.
 */
export class Tails {
  readonly #db: Database;
  readonly #reader: Reader;
  readonly #waiting = new Map<string, LongTail>();
  #folding: { id: string; document: Address; content: Content; fold: Fold } | undefined;

  constructor(db: Database, reader: Reader) {
    this.#db = db;
    this.#reader = reader;
  }

  add(documents: readonly LongTail[]): void {
    for (const document of documents) {
      if (this.#waiting.size >= MOST_WAITING) return;
      this.#waiting.set(`${document.space} ${document.key}`, document);
    }
  }

  async foldSome(): Promise<void> {
    const small: LongTail[] = [];
    let budget = SLICE;
    for (const [id, document] of this.#waiting) {
      if (budget <= 0) break;
      if (document.size > LARGE && this.#folding) continue;
      this.#waiting.delete(id);
      budget -= document.size;
      if (document.size <= LARGE) small.push(document);
      else {
        const content = await this.#reader.content(document);
        if (content?.tail) this.#folding = { id, document, content, fold: new Fold(content) };
      }
    }
    if (small.length > 0) await this.#foldAtOnce(small);
    if (this.#folding) await this.#goOn();
  }

  async #foldAtOnce(documents: readonly Address[]): Promise<void> {
    const rows = (await readDocuments(this.#reader, documents)).flatMap((row, i) =>
      row ? { ...documents[i], version: row.version, text: textOf(row) } : []
    );
    await this.#db.query(
      `UPDATE documents d SET value = r.text, tail = '' FROM json_to_recordset($1) AS r(space text, key text, version text, text text)
      WHERE d.space = r.space AND d.digest = digest_of(r.key) AND d.version = r.version`,
      [JSON.stringify(rows)],
    );
  }

  /** Patches that have come since the fold began stay in the tail. */
  async #goOn(): Promise<void> {
    const folding = this.#folding!;
    this.#folding = undefined;
    const { id, document: { space, key }, content: { value, tail }, fold } = folding;
    const text = fold.advance(SLICE);
    if (text === undefined) return void (this.#folding = folding);
    this.#waiting.delete(id);
    await this.#db.query(
      `UPDATE documents SET value = $3, tail = substr(tail, length($4) + 1)
      WHERE space = $1 AND digest = digest_of($2) AND starts_with(tail, $4)
      AND sha256(convert_to(coalesce(value, ''), 'UTF8')) = decode($5, 'hex')`,
      [space, key, text, tail, createHash("sha256").update(value ?? "").digest("hex")],
    );
  }
}
