// The layout of a SQLite store, as the steps that lead to it.
import type { DatabaseSync } from "node:sqlite";
import type { Clock } from "../../../../protocol/async/clock.ts";
import { StoreError } from "../../../../protocol/errors/errors.ts";
import { principalOfKey } from "../../../../protocol/document/instance_key.ts";
import { storedBytes } from "../../cache/json_size.ts";
import { newAudience, readableFormat } from "../facts.ts";
import { logExistingDocuments } from "./existing_documents.ts";

/** "Pstn", which marks a SQLite file as ours. */
const APPLICATION_ID = 0x5073746e;

/**
 * Step `i` turns format `i` into format `i + 1`. A released step never changes. The journal's records
 * are part of the format. Keys are JSON text, because SQLite's text loses NULs and lone surrogates.
 */
export const MIGRATIONS: readonly string[] = [
  `
  CREATE TABLE server (audience TEXT NOT NULL, era INTEGER NOT NULL, era_started REAL NOT NULL) STRICT;
  CREATE TABLE spaces (space TEXT PRIMARY KEY, bytes INTEGER NOT NULL) STRICT, WITHOUT ROWID;
  CREATE TABLE creators (creator TEXT PRIMARY KEY, spaces INTEGER NOT NULL) STRICT, WITHOUT ROWID;
  CREATE TABLE documents (
    space TEXT NOT NULL, key TEXT NOT NULL, version TEXT NOT NULL, size INTEGER NOT NULL,
    value TEXT NOT NULL, UNIQUE (space, key)
  ) STRICT;
  CREATE TABLE marks (
    space TEXT NOT NULL, key TEXT NOT NULL, era INTEGER NOT NULL, mark TEXT NOT NULL,
    PRIMARY KEY (space, key)
  ) STRICT, WITHOUT ROWID;
  CREATE TABLE access_log (
    position INTEGER PRIMARY KEY AUTOINCREMENT, space TEXT NOT NULL, grantee TEXT NOT NULL, level TEXT
  ) STRICT;
  CREATE INDEX access_by_grantee ON access_log (grantee);
  CREATE TABLE blobs (
    space TEXT NOT NULL, hash TEXT NOT NULL, upload TEXT NOT NULL, size INTEGER NOT NULL,
    PRIMARY KEY (space, hash)
  ) STRICT, WITHOUT ROWID;
  CREATE TABLE chunks (
    upload TEXT NOT NULL, position INTEGER NOT NULL, bytes BLOB NOT NULL, UNIQUE (upload, position)
  ) STRICT;
  CREATE TABLE journal (position INTEGER PRIMARY KEY, record TEXT NOT NULL) STRICT;
  PRAGMA application_id = ${APPLICATION_ID};`,
  `
  ALTER TABLE server ADD generation TEXT NOT NULL DEFAULT '';
  ALTER TABLE server ADD unconfirmed INTEGER NOT NULL DEFAULT 0;`,
  `
  ALTER TABLE access_log ADD cause TEXT NOT NULL DEFAULT 'change';
  ALTER TABLE access_log ADD by TEXT;
  ALTER TABLE access_log ADD at INTEGER;
  ALTER TABLE access_log ADD until INTEGER;
  CREATE INDEX access_by_space ON access_log (space);
  CREATE TABLE memberships (
    grantee TEXT NOT NULL, space TEXT NOT NULL, level TEXT NOT NULL, PRIMARY KEY (grantee, space)
  ) STRICT, WITHOUT ROWID;
  INSERT INTO memberships SELECT grantee, space, level
    FROM (SELECT grantee, space, level, max(position) FROM access_log GROUP BY grantee, space) WHERE level NOT NULL;
  CREATE TABLE dues (space TEXT PRIMARY KEY, due INTEGER NOT NULL) STRICT, WITHOUT ROWID;
  CREATE INDEX dues_in_order ON dues (due);
  CREATE TABLE disabled (principal TEXT PRIMARY KEY) STRICT, WITHOUT ROWID;`,
  `
  CREATE TABLE entries (name TEXT NOT NULL, item TEXT NOT NULL, key TEXT NOT NULL, PRIMARY KEY (name, item)) STRICT, WITHOUT ROWID;
  CREATE INDEX entries_in_order ON entries (name, key);
  ALTER TABLE server ADD served INTEGER NOT NULL DEFAULT 0;
  `,
  `
  CREATE TABLE purges (space TEXT PRIMARY KEY) STRICT, WITHOUT ROWID;
  CREATE TABLE deletions (space TEXT PRIMARY KEY, by TEXT NOT NULL, via TEXT) STRICT, WITHOUT ROWID;
  ALTER TABLE access_log ADD era INTEGER NOT NULL DEFAULT 0;
  ALTER TABLE access_log ADD entry TEXT;
  ALTER TABLE access_log ADD was TEXT;
  ALTER TABLE access_log ADD via TEXT;
  CREATE INDEX parents ON memberships (space) WHERE grantee GLOB 'parent:*';
  CREATE INDEX marks_by_era ON marks (era);
  CREATE TABLE personal_bytes (
    space TEXT NOT NULL, principal TEXT NOT NULL, bytes INTEGER NOT NULL, PRIMARY KEY (space, principal)
  ) STRICT, WITHOUT ROWID;
  INSERT INTO personal_bytes SELECT space, principal_of(key) AS principal, sum(stored_bytes(key, size))
    FROM documents WHERE substr(key, 2, 1) IN ('d', '@') AND principal NOT NULL GROUP BY space, principal;
  ALTER TABLE entries RENAME TO entries_by_item;
  CREATE TABLE entries (name TEXT NOT NULL, item TEXT NOT NULL, key TEXT NOT NULL, PRIMARY KEY (name, key)) STRICT, WITHOUT ROWID;
  INSERT OR IGNORE INTO entries SELECT * FROM entries_by_item ORDER BY name, key;
  DROP TABLE entries_by_item;
  CREATE TABLE entry_log (position INTEGER PRIMARY KEY, name TEXT NOT NULL, record TEXT NOT NULL) STRICT;
  INSERT INTO entries
    SELECT '!unlisted catalogs', '"' || space || ' ' || substr(key, 11), space || row_number() OVER ()
    FROM documents WHERE key GLOB '"!indexes *';
  CREATE TABLE change_log (
    position INTEGER PRIMARY KEY, indexed INTEGER NOT NULL, count INTEGER NOT NULL, tree TEXT,
    space TEXT, entries TEXT NOT NULL
  ) STRICT;
  CREATE INDEX change_log_by_tree ON change_log (tree) WHERE indexed;
  CREATE INDEX change_log_by_space ON change_log (space) WHERE indexed;
  CREATE INDEX change_log_newest ON change_log (position) WHERE NOT indexed;
  CREATE TABLE change_horizons (tree TEXT PRIMARY KEY, position INTEGER NOT NULL) STRICT, WITHOUT ROWID;
  CREATE TABLE change_log_state (
    last INTEGER NOT NULL, horizon INTEGER NOT NULL, grown INTEGER NOT NULL,
    position INTEGER NOT NULL, kept INTEGER NOT NULL, oldest INTEGER
  ) STRICT;
  ALTER TABLE server ADD cursor_key TEXT;
  UPDATE server SET cursor_key = hex(randomblob(32));
  INSERT INTO change_log_state VALUES (0, 0, 0, 0, 0, NULL);
  `,
];

/** The first format that has a change log. */
export const FIRST_LOGGING_FORMAT = 5;

/** A database's format, which is 0 if it is empty. Throws if it is one that we can't use. */
export function formatOf(db: DatabaseSync): number {
  const { application, format, tables } = db.prepare(`SELECT
    (SELECT * FROM pragma_application_id) AS application,
    (SELECT * FROM pragma_user_version) AS format,
    (SELECT count(*) FROM sqlite_schema) AS tables`).get()!;
  if (application === 0 && tables === 0) return 0;
  if (application !== APPLICATION_ID) {
    throw new StoreError("it is another program's database", { code: "format" });
  }
  return readableFormat(format as number, MIGRATIONS.length);
}

/** Defines the SQL functions that migrations and triggers call. Their keys are JSON text. */
export function defineFunctions(db: DatabaseSync): void {
  const keyIn = (text: unknown): string => JSON.parse(text as string);
  db.function("principal_of", (key) => principalOfKey(keyIn(key)) ?? null);
  db.function("stored_bytes", (key, size) => BigInt(storedBytes(keyIn(key), size as number)));
}

/** Brings a database to the current format. Call it in a transaction. */
export function migrate(db: DatabaseSync, clock: Clock): void {
  const format = formatOf(db);
  if (format === MIGRATIONS.length) return;
  for (const step of MIGRATIONS.slice(format)) db.exec(step);
  db.exec(`PRAGMA user_version = ${MIGRATIONS.length}`);
  if (format > 0 && format < FIRST_LOGGING_FORMAT) logExistingDocuments(db);
  if (format > 0) return;
  db.prepare(`INSERT INTO server (audience, era, era_started, cursor_key)
    VALUES (?, 0, ?, hex(randomblob(32)))`)
    .run(newAudience(clock), clock.now());
}
