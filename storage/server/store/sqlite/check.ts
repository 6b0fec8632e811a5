import { createHash } from "node:crypto";
import type { DatabaseSync } from "node:sqlite";
import { ABSENT } from "../../../../protocol/document/commit.ts";
import type { DID } from "../../../../protocol/identity/did.ts";
import { accessListName } from "../../../../protocol/document/document_name.ts";
import { messageOf, quote } from "../../../../protocol/errors/errors.ts";
import type { Json } from "../../../../protocol/json/json.ts";
import { BLOB_OVERHEAD } from "../../blobs/blob_writer.ts";
import { jsonSize, storedBytes } from "../../cache/json_size.ts";
import { listStateOf } from "../../cache/list_state.ts";
import { textOf } from "../content.ts";
import { ChangeLogCheck } from "./change_log_check.ts";
import { FIRST_LOGGING_FORMAT, formatOf } from "./format.ts";
import { Journal } from "./journal.ts";
import { decodeRecord } from "./journal_record.ts";
import type { ProgressOptions } from "../progress.ts";
import { openSnapshot } from "./file.ts";
import { rowsOf } from "./statements.ts";
import { TreeCheck } from "./tree_check.ts";
import type { Address } from "../store.ts";

/** What a store holds, and what is wrong with it. */
export interface StoreReport {
  /** How many spaces it has. */
  readonly spaces: number;
  /** How many documents were read, access lists included. */
  readonly documents: number;
  /** How many blobs were read. */
  readonly blobs: number;
  /** Empty if the store is sound. Otherwise the first hundred faults, a sentence each. */
  readonly problems: readonly string[];
}

const MAX_PROBLEMS = 100;

/** Reads all of a store or a backup, and changes nothing. A server may be using it. */
export function checkStore(store: string, options: ProgressOptions = {}): Promise<StoreReport> {
  return new Promise((resolve) => {
    using db = openSnapshot(store);
    resolve(new Check(db, options).run());
  });
}

class Check {
  readonly #db: DatabaseSync;
  readonly #options: ProgressOptions;
  readonly #report = { spaces: 0, documents: 0, blobs: 0, problems: [] as string[] };
  readonly #journal = new Journal();
  /** What each space is found to hold. */
  readonly #bytes = new Map<string, number>();
  /** Deleted spaces whose old rows are still to be removed. */
  readonly #purging = new Set<unknown>();
  readonly #trees = new TreeCheck();
  readonly #changeLog = new ChangeLogCheck();
  #total = 0;

  constructor(db: DatabaseSync, options: ProgressOptions) {
    this.#db = db;
    this.#options = options;
  }

  run(): StoreReport {
    try {
      this.#structure();
      for (const { record } of rowsOf(this.#db, "journal", "position")) {
        this.#journal.add(decodeRecord(record as string));
      }
      for (const { space } of this.#rowsIfAny("purges")) this.#purging.add(space);
      this.#entryLog();
      this.#total = this.#length("documents") + this.#length("blobs");
      this.#documents();
      if (formatOf(this.#db) >= FIRST_LOGGING_FORMAT) this.#changes();
      this.#blobs();
      this.#spaces();
      for (const problem of this.#trees.problems(this.#db)) this.#fault(problem);
    } catch (error) {
      this.#fault(`The file can't be read: ${messageOf(error)}`);
    }
    return this.#report;
  }

  #structure(): void {
    const verdicts = this.#db.prepare(`PRAGMA integrity_check(${MAX_PROBLEMS})`).all();
    for (const line of verdicts.flatMap((row) => String(row.integrity_check).split("\n"))) {
      // SQLite heads its findings with the database's name, between stars.
      if (line !== "ok" && !line.startsWith("***")) this.#fault(`The file is damaged: ${line}`);
    }
  }

  /** A server could not start with a record that it can't read. */
  #entryLog(): void {
    for (const { position, record } of this.#rowsIfAny("entry_log")) {
      try {
        JSON.parse(record as string);
      } catch {
        this.#fault(`Record ${position} of the indexes' log can't be read as JSON`);
      }
    }
  }

  #documents(): void {
    for (const row of rowsOf(this.#db, "documents")) {
      const address = { space: row.space as DID, key: JSON.parse(row.key as string) };
      if (this.#purging.has(row.space) && address.key !== accessListName(address.space)) continue;
      if (!this.#journal.documents.get(address)) {
        this.#document(address, row.size as number, () => row.value as string);
      }
    }
    const stored = this.#db.prepare("SELECT value FROM documents WHERE space = ? AND key = ?");
    for (const changed of this.#journal.documents.all()) {
      const { space, key, size, version } = changed;
      const before = () => stored.get(space, JSON.stringify(key))?.value as string | undefined;
      const { value = before() ?? null, tail } = changed;
      if (version !== ABSENT) this.#document(changed, size, () => textOf({ value, tail }));
    }
  }

  #document({ space, key }: Address, size: number, text: () => string): void {
    this.#count("documents", space, storedBytes(key, size));
    this.#changeLog.add({ space, key });
    const what = `Document ${quote(key)} of ${space}`;
    let value: Json;
    try {
      value = JSON.parse(text());
    } catch {
      // The parser's message would quote the content.
      return this.#fault(`${what} can't be read as JSON`);
    }
    if (jsonSize(value) !== size) this.#fault(`${what} does not have its recorded size`);
    if (key !== accessListName(space)) return;
    const list = listStateOf(value);
    if (typeof list === "object") this.#trees.add(space, list);
    else if (list === "malformed") {
      this.#fault(`The access list of ${space} is malformed or has no owner`);
    }
  }

  #changes(): void {
    const stored = this.#db.prepare("SELECT version FROM documents WHERE space = ? AND key = ?");
    const problems = this.#changeLog.problems({
      rows: rowsOf(this.#db, "change_log"),
      recent: this.#journal.changes.between(0, Infinity),
      versionOf: (document) =>
        (this.#journal.documents.get(document) ??
          stored.get(document.space, JSON.stringify(document.key)))?.version as string ?? ABSENT,
    });
    for (const problem of problems) this.#fault(problem);
  }

  #blobs(): void {
    const chunks = this.#db.prepare("SELECT bytes FROM chunks WHERE upload = ? ORDER BY position");
    for (const { space, hash, upload, size } of rowsOf(this.#db, "blobs")) {
      if (this.#purging.has(space)) continue;
      this.#count("blobs", space as string, size as number + BLOB_OVERHEAD);
      const digest = createHash("sha256");
      for (const row of chunks.iterate(upload as string)) {
        const bytes = row.bytes as Uint8Array<ArrayBuffer>;
        digest.update(bytes);
        // Frees it now. The collector would let hundreds of megabytes of chunks pile up first.
        bytes.buffer.transfer(0);
      }
      if (digest.digest("hex") !== hash) {
        this.#fault(`Blob ${hash} of ${space} does not match its hash`);
      }
    }
  }

  #spaces(): void {
    const recorded = new Map<unknown, unknown>();
    for (const rows of [rowsOf(this.#db, "spaces"), this.#journal.spaces.values()]) {
      for (const { space, bytes } of rows) recorded.set(space, bytes);
    }
    this.#report.spaces = recorded.size;
    for (const space of new Set([...recorded.keys(), ...this.#bytes.keys()])) {
      const [expected, found] = [recorded.get(space) ?? 0, this.#bytes.get(space as string) ?? 0];
      if (expected !== found) {
        this.#fault(`Space ${space} should hold ${expected} bytes, and holds ${found}`);
      }
    }
  }

  #count(kind: "documents" | "blobs", space: string, bytes: number): void {
    this.#report[kind]++;
    this.#bytes.set(space, (this.#bytes.get(space) ?? 0) + bytes);
    const done = this.#report.documents + this.#report.blobs;
    this.#options.onProgress?.(Math.min(done, this.#total), this.#total);
  }

  /** A store of an earlier format lacks some tables. */
  #rowsIfAny(table: string): ReturnType<typeof rowsOf> {
    const exists = this.#db.prepare("SELECT 1 FROM sqlite_schema WHERE name = ?").get(table);
    return exists ? rowsOf(this.#db, table) : [];
  }

  #length(table: string): number {
    return this.#db.prepare(`SELECT count(*) AS length FROM ${table}`).get()!.length as number;
  }

  #fault(problem: string): void {
    if (this.#report.problems.length < MAX_PROBLEMS) this.#report.problems.push(problem);
  }
}
