import type { DatabaseSync, StatementSync } from "node:sqlite";
import { ABSENT } from "../../../../protocol/document/commit.ts";
import type { DID } from "../../../../protocol/identity/did.ts";
import type { Watermark } from "../../sessions/watermark.ts";
import { factsOf, type StoreFacts } from "../facts.ts";
import { type Content, textOf } from "../content.ts";
import type { Changed } from "./journal_record.ts";
import { prepareAll } from "./statements.ts";
import { Segments } from "./segments.ts";
import type { Address, DIDRange, Head, HeadAndText, Listing, StoredSpace } from "../store.ts";
import { deleterOf } from "../list_deletion.ts";

const STATEMENTS = {
  server: "SELECT * FROM server",
  // This takes and gives a batch as JSON, which halves the cost of a row.
  spaces: `SELECT json_group_array(json_array(asked.key, bytes, version, size, documents.value, due,
      EXISTS (SELECT 1 FROM purges WHERE purges.space = asked.value),
      EXISTS (SELECT 1 FROM memberships WHERE grantee = 'parent:' || asked.value),
      deletions.by, deletions.via)) AS rows
    FROM json_each(?) AS asked CROSS JOIN spaces ON spaces.space = asked.value
    LEFT JOIN dues ON dues.space = asked.value
    LEFT JOIN deletions ON deletions.space = asked.value
    LEFT JOIN documents ON documents.space = asked.value AND documents.key = '":of:' || asked.value || '"'`,
  // Each that is asked for is a space, a blank and a key. A DID has no blanks.
  documents: `SELECT asked.key, version, size, CASE WHEN size <= :longest THEN documents.value END
    FROM json_each(:asked) AS asked CROSS JOIN documents
    ON documents.space = substr(asked.value, 1, instr(asked.value, ' ') - 1)
      AND documents.key = substr(asked.value, instr(asked.value, ' ') + 1)`,
  spacesIn: "SELECT space FROM spaces WHERE space > ? ORDER BY space LIMIT +?",
  created: "SELECT spaces FROM creators WHERE creator = ?",
  document: "SELECT version, size, value AS text FROM documents WHERE space = ? AND key = ?",
  keys: "SELECT key FROM documents WHERE space = ? AND key > ? ORDER BY key LIMIT +?",
  mark: "SELECT mark FROM marks WHERE space = ? AND key = ?",
  journal: "SELECT record FROM journal ORDER BY position",
  append: "INSERT INTO journal (record) VALUES (?)",
  dropRecords:
    "DELETE FROM journal WHERE position IN (SELECT position FROM journal ORDER BY position LIMIT +?)",
  putSpace: "REPLACE INTO spaces VALUES (?, ?)",
  charge: "INSERT INTO creators VALUES (?, 1) ON CONFLICT DO UPDATE SET spaces = spaces + 1",
  putDocument: `INSERT INTO documents VALUES (?, ?, ?, ?, ?) ON CONFLICT DO UPDATE
    SET version = excluded.version, size = excluded.size, value = excluded.value`,
  dropDocument: "DELETE FROM documents WHERE space = ? AND key = ?",
  putWatermark: "REPLACE INTO marks VALUES (?, ?, ?, ?)",
};

type DocumentRow = [index: number, version: string, size: number, text: string | null];

/** The rows of a SQLite store. Callers put writes in a transaction. */
export class SqliteTables {
  readonly segments: Segments;
  readonly #sql: Record<keyof typeof STATEMENTS, StatementSync>;

  constructor(db: DatabaseSync) {
    this.segments = new Segments(db);
    this.#sql = prepareAll(db, STATEMENTS);
    // Older versions of `@types/node`, which an app may bring, lack this method.
    (this.#sql.documents as unknown as { setReturnArrays(on: true): void }).setReturnArrays(true);
  }

  facts(): StoreFacts {
    return factsOf(this.#sql.server.get()!);
  }

  spaces(spaces: readonly DID[]): (StoredSpace | undefined)[] {
    const found = Array<StoredSpace | undefined>(spaces.length).fill(undefined);
    const { rows } = this.#sql.spaces.get(JSON.stringify(spaces))!;
    for (const row of JSON.parse(rows as string)) {
      const [index, bytes, version, size, text, due, isPurging, hasChildren, by, via] = row;
      found[index] = {
        bytes,
        due: due ?? undefined,
        isPurging: !!isPurging,
        hasChildren: !!hasChildren,
        deletedBy: by ? deleterOf({ by, via }) : undefined,
        list: text === null ? undefined : { version, size, text },
      };
    }
    return found;
  }

  spacesIn({ after, limit }: DIDRange): DID[] {
    return this.#sql.spacesIn.all(after, limit).map(({ space }) => space as DID);
  }

  created(creator: DID): number {
    return this.#sql.created.get(creator)?.spaces as number | undefined ?? 0;
  }

  /** The heads of documents, with the texts of those whose size is at most `longest`. */
  documents(documents: readonly Address[], longest: number): (HeadAndText | undefined)[] {
    const found = Array<HeadAndText | undefined>(documents.length).fill(undefined);
    const asked = JSON.stringify(
      documents.map(({ space, key }) => `${space} ${JSON.stringify(key)}`),
    );
    const rows = this.#sql.documents.all({ asked, longest }) as unknown as DocumentRow[];
    for (const [index, version, size, text] of rows) {
      found[index] = text === null ? { version, size } : { version, size, text };
    }
    return found;
  }

  document({ space, key }: Address): (Head & { text: string }) | undefined {
    return this.#sql.document.get(space, JSON.stringify(key)) as
      | Head & { text: string }
      | undefined;
  }

  keys({ space, after, limit }: Listing): string[] {
    return this.#sql.keys.all(space, JSON.stringify(after) ?? "", limit).map(({ key }) =>
      JSON.parse(key as string)
    );
  }

  mark({ space, key }: Address): Watermark | undefined {
    const row = this.#sql.mark.get(space, key);
    return row && JSON.parse(row.mark as string);
  }

  journal(): string[] {
    return this.#sql.journal.all().map((row) => row.record as string);
  }

  append(record: string): void {
    this.#sql.append.run(record);
  }

  /** Deletes so many of the oldest. */
  dropRecords(count: number): void {
    if (count > 0) this.#sql.dropRecords.run(count);
  }

  /** A changed document that exists. */
  content(changed: Changed): Content {
    const { value = this.document(changed)?.text ?? null, tail } = changed;
    return { value, tail };
  }

  putChanged(changed: Changed): void {
    if (changed.version !== ABSENT) this.putDocument(changed, textOf(this.content(changed)));
    else this.#sql.dropDocument.run(changed.space, JSON.stringify(changed.key));
  }

  putDocument({ space, key, version, size }: Address & Head, text: string): void {
    this.#sql.putDocument.run(space, JSON.stringify(key), version, size, text);
  }

  putWatermark({ space, key, mark }: Address & { readonly mark: Watermark }): void {
    this.#sql.putWatermark.run(space, key, mark.era, JSON.stringify(mark));
  }

  putSpace(space: DID, bytes: number): void {
    this.#sql.putSpace.run(space, bytes);
  }

  charge(creator: DID): void {
    this.#sql.charge.run(creator);
  }
}
