// The SQLite file that holds the stores of any number of servers and principals.
import type { DatabaseSync, StatementSync } from "node:sqlite";
import { messageOf, PosternError } from "../../../protocol/errors/errors.ts";
import { type StoreFailure, storeFailure } from "../store/store_errors.ts";
import { fs, openDatabase } from "./builtins.ts";

/** "Pstd", which tells the file from any other program's, and from a server's store. */
const APPLICATION_ID = 0x50737464;
/** The version of the tables. A new format of their rows needs no new one. */
const VERSION = 1;

/** A store's rows, and the messages that its tabs have not read yet. */
export const TABLES = {
  rows: `(store TEXT NOT NULL, key BLOB NOT NULL, value ANY NOT NULL, is_escaped INTEGER NOT NULL,
    PRIMARY KEY (store, key)) STRICT`,
  messages: "(store TEXT NOT NULL, recipient TEXT NOT NULL, message TEXT NOT NULL) STRICT",
};

/** How long a call waits for other clients to let go of the file, and how often it looks. */
const PATIENCE = 2_000;
const RETRY = 5;

/** By SQLite's primary result code: https://sqlite.org/rescode.html. */
const FAILURES: Record<number, StoreFailure | undefined> = {
  5: "locked",
  6: "locked",
  11: "damaged",
  13: "full",
  26: "damaged",
};
const READONLY_DBMOVED = 1032;
/** A user's disk quota that has run out shows only as this. */
const IOERR_WRITE = 778;

export function toStoreError(thrown: unknown, otherwise: StoreFailure): PosternError {
  if (thrown instanceof PosternError) return thrown;
  const code = (thrown as { errcode?: number }).errcode ?? 0;
  if (code === READONLY_DBMOVED) return storeFailure("evicted");
  const failure = code === IOERR_WRITE ? "full" : FAILURES[code & 0xff];
  return storeFailure(failure ?? otherwise, messageOf(thrown));
}

export class DeviceFile {
  /** With links resolved. */
  readonly path: string;
  readonly #db: DatabaseSync;
  readonly #inode: number;
  readonly #statements = new Map<string, StatementSync>();
  #queue: Promise<unknown> = Promise.resolve();

  constructor(path: string) {
    try {
      fs().closeSync(fs().openSync(path, "wx", 0o600));
    } catch (error) {
      if ((error as { code?: string }).code !== "EEXIST") throw error;
    }
    this.path = fs().realpathSync(path);
    this.#inode = fs().statSync(this.path).ino;
    this.#db = openDatabase(this.path);
  }

  /** Makes the tables of a new file. A file that is not ours is left untouched. */
  async prepare(): Promise<void> {
    const isEmpty = () => !this.sql("SELECT 1 FROM sqlite_schema").get();
    const wasEmpty = await this.#whenFree(() => {
      if (!isEmpty()) this.#checkFormat();
      // A write-ahead log keeps old pages for as long as anyone reads. This journal is emptied by each commit.
      for (const setting of ["journal_mode = TRUNCATE", "synchronous = FULL", "fullfsync = ON"]) {
        this.sql(`PRAGMA ${setting}`).get();
      }
      this.#db.exec("PRAGMA secure_delete = ON; PRAGMA temp_store = MEMORY");
      return isEmpty();
    });
    if (!wasEmpty) return;
    fs().chmodSync(this.path, 0o600);
    await this.#whenFree(() =>
      this.#inTransaction("IMMEDIATE", () => {
        if (!isEmpty()) return;
        for (const [name, columns] of Object.entries(TABLES)) {
          this.run(`CREATE TABLE ${name} ${columns}`);
        }
        this.run(`PRAGMA application_id = ${APPLICATION_ID}`);
        this.run(`PRAGMA user_version = ${VERSION}`);
      })
    );
  }

  sql(text: string): StatementSync {
    let statement = this.#statements.get(text);
    if (!statement) this.#statements.set(text, statement = this.#db.prepare(text));
    return statement;
  }

  /** Unlike `exec`, it gives a failure its result code. */
  run(text: string): void {
    this.#db.prepare(text).run();
  }

  /** Runs `job` in a transaction, after the earlier calls. `IMMEDIATE` keeps other writers out. */
  transact<T>(kind: "DEFERRED" | "IMMEDIATE", job: () => T): Promise<T> {
    return this.#whenFree(() => {
      this.#checkPresence();
      return this.#inTransaction(kind, () => {
        this.#checkFormat();
        return job();
      });
    });
  }

  /** The calls so far are carried out first. */
  close(): void {
    this.#queue = this.#queue.then(() => this.#db.isOpen && this.#db.close());
  }

  #checkPresence(): void {
    if (fs().statSync(this.path, { throwIfNoEntry: false })?.ino === this.#inode) return;
    throw storeFailure("evicted");
  }

  #checkFormat(): void {
    if (this.sql("PRAGMA application_id").get()!.application_id !== APPLICATION_ID) {
      throw storeFailure("open", `${JSON.stringify(this.path)} is another kind of database`);
    }
    if (this.sql("PRAGMA user_version").get()!.user_version !== VERSION) {
      throw storeFailure("format");
    }
  }

  #inTransaction<T>(kind: string, job: () => T): T {
    this.sql(`BEGIN ${kind}`).run();
    try {
      // Only readers can be in the way now, and they are brief. Giving up would waste the job.
      if (kind === "IMMEDIATE") this.#db.exec("PRAGMA busy_timeout = 100");
      const result = job();
      this.sql("COMMIT").run();
      return result;
    } finally {
      if (this.#db.isTransaction) this.#db.exec("ROLLBACK");
      if (kind === "IMMEDIATE") this.#db.exec("PRAGMA busy_timeout = 0");
    }
  }

  /** SQLite's own wait for a writer would stop this thread. */
  #whenFree<T>(job: () => T): Promise<T> {
    const deadline = performance.now() + PATIENCE;
    const result = this.#queue.then(async () => {
      while (true) {
        try {
          return job();
        } catch (thrown) {
          const error = toStoreError(thrown, "device");
          if (error.code !== "locked" || performance.now() > deadline) throw error;
        }
        await new Promise((resolve) => setTimeout(resolve, RETRY));
      }
    });
    this.#queue = result.catch(() => {});
    return result;
  }
}
