import { createHash } from "node:crypto";
import { systemClock } from "../../../../protocol/async/clock.ts";
import type { DID } from "../../../../protocol/identity/did.ts";
import { StoreError } from "../../../../protocol/errors/errors.ts";
import { slotOf } from "../../../../protocol/identity/slots.ts";
import { factsOf } from "../facts.ts";
import type { ProgressOptions } from "../progress.ts";
import { lockStore, requireFile } from "../sqlite/file.ts";
import { rowsOf } from "../sqlite/statements.ts";
import { openSettled } from "../sqlite/restore.ts";
import type { Address, Head } from "../store.ts";
import { copyChangeLog } from "./change_import.ts";
import { skipPositions } from "./change_positions.ts";
import { Database } from "./database.ts";
import { prepareDatabase } from "./format.ts";
import { documentRow } from "./write_statement.ts";

// What an operator does to a PostgreSQL store while no server is using it.

type Row = Record<string, unknown>;

/** Each table that moves, with what makes its row from SQLite's. */
const TABLES: Record<string, (row: Row) => object> = {
  spaces: (row) => row,
  creators: (row) => row,
  access_log: (row) => row,
  entries: (row) => row,
  memberships: (row) => row,
  disabled: (row) => row,
  dues: (row) => ({ ...row, slot: slotOf(row.space as DID) }),
  blobs: (row) => row,
  change_horizons: (row) => row,
  marks: (row) => ({ ...row, slot: slotOf(row.space as DID) }),
  documents: (row) => ({
    ...row,
    ...documentRow({ ...row, key: JSON.parse(row.key as string) } as Address & Head),
    digest: `\\x${createHash("sha256").update(row.key as string).digest("hex")}`,
    tail: "",
  }),
};

const BATCH_TEXT = 4 * 2 ** 20;

/** Runs `job` in one transaction, unless a server holds a lease. */
async function whileUnused<T>(url: string, job: (db: Database) => Promise<T>): Promise<T> {
  await using db = new Database(url);
  await prepareDatabase(db, url);
  // The lease of a server that was killed a moment ago has yet to run out.
  await db.query(
    "SELECT pg_sleep_for(least(max(expires) - clock_timestamp(), '30 s')) FROM members HAVING count(*) > 0",
  );
  return await db.transaction(async () => {
    await db.query("LOCK members");
    await db.query("DELETE FROM members WHERE expires < clock_timestamp()");
    if ((await db.query("SELECT FROM members")).length === 0) return await job(db);
    throw new StoreError("A server is using the PostgreSQL store: stop them all first", {
      code: "locked",
    });
  });
}

/** Copies all of a SQLite store into an empty PostgreSQL one, or nothing. Returns the rows of each table. */
export async function copyToPostgres(
  file: string,
  url: string,
  { onProgress }: ProgressOptions,
): Promise<Record<string, number>> {
  requireFile(file);
  using _lock = lockStore(file);
  using source = await openSettled(file);
  const counts = Object.fromEntries(
    [...Object.keys(TABLES), "chunks", "change_log"].map((
      table,
    ) => [table, source.prepare(`SELECT count(*) AS n FROM ${table}`).get()!.n as number]),
  );
  const total = Object.values(counts).reduce((sum, count) => sum + count);
  let done = 0;
  await whileUnused(url, async (db) => {
    if ((await db.query("SELECT FROM spaces LIMIT 1")).length > 0) {
      throw new StoreError("The PostgreSQL store has spaces already: give it an empty database", {
        code: "occupied",
      });
    }
    for (const [table, convert] of Object.entries(TABLES)) {
      let [batch, length]: [string[], number] = [[], 0];
      const flush = async () => {
        await db.query(
          `INSERT INTO ${table} SELECT * FROM json_populate_recordset(NULL::${table}, $1)`,
          [`[${batch}]`],
        );
        onProgress?.(done += batch.length, total);
        [batch, length] = [[], 0];
      };
      for (const row of rowsOf(source, table)) {
        batch.push(JSON.stringify(convert(row)));
        if ((length += batch.at(-1)!.length) > BATCH_TEXT) await flush();
      }
      await flush();
    }
    for (const { upload, position, bytes } of rowsOf(source, "chunks")) {
      await db.query("INSERT INTO chunks VALUES ($1, $2, $3)", [upload, position, bytes]);
      onProgress?.(++done, total);
    }
    await copyChangeLog(source, db, (rows) => onProgress?.(done += rows, total));
    await db.query("SELECT setval('access_log_position_seq', max(position)) FROM access_log");
    // With these and the watermarks, clients go on as after a restart.
    const { audience, period, generation, unconfirmed, served } = factsOf(
      source.prepare("SELECT * FROM server").get()!,
    );
    await db.query(
      "UPDATE server SET audience = $1, era = $2, era_started = $3, generation = $4, unconfirmed = $5, served = $6",
      [audience, period.number, period.startedAt, generation, Number(unconfirmed), Number(served)],
    );
  });
  return counts;
}

/** Records that the database was restored with PostgreSQL's own tools. */
export function markRestored(url: string, confirm: boolean): Promise<unknown> {
  return whileUnused(url, async (db) => {
    await db.query("UPDATE server SET generation = $1, unconfirmed = $2", [
      systemClock.token(12),
      Number(!confirm),
    ]);
    // A copy that logical replication made has the rows, but not the sequence.
    await skipPositions(db);
  });
}

/** Returns whether a restore was waiting for this. */
export async function markConfirmed(url: string): Promise<boolean> {
  return (await whileUnused(
    url,
    (db) => db.query("UPDATE server SET unconfirmed = 0 WHERE unconfirmed = 1 RETURNING 1"),
  )).length > 0;
}
