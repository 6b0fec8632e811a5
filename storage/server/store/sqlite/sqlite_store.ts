import type { DatabaseSync } from "node:sqlite";
import { type Clock, systemClock } from "../../../../protocol/async/clock.ts";
import type { DID } from "../../../../protocol/identity/did.ts";
import { accessListName } from "../../../../protocol/document/document_name.ts";
import type { SpaceEntry } from "../../../../protocol/access/directory.ts";
import type { Watermark } from "../../sessions/watermark.ts";
import type { StoreFacts } from "../facts.ts";
import { type Changed, Journal } from "./journal.ts";
import { SqliteAccess } from "./access.ts";
import { SqliteBlobs } from "./blobs.ts";
import { Disk } from "./disk.ts";
import { inTransaction, lockStore, openDatabase, storeTarget, toStoreError } from "./file.ts";
import { SqliteIndexes } from "./indexes.ts";
import { listDocuments } from "./listing.ts";
import { SqlitePersonalBytes } from "./personal_bytes.ts";
import { SqlitePurges } from "./purges.ts";
import { fileReserve } from "./reserve.ts";
import { SqliteSessions } from "./sessions.ts";
import { SqliteTables } from "./tables.ts";
import type {
  Address,
  Changes,
  Chunk,
  Due,
  Expiry,
  Head,
  HistoryQuery,
  IndexScan,
  Listing,
  LogCutoff,
  LoggedAccess,
  LogQuery,
  LogSpan,
  MembershipQuery,
  PersonalBytes,
  Store,
  StoredBlob,
  StoredSpace,
} from "../store.ts";

/**
 * A store in one SQLite file. A write appends one row of patches to a journal table, so it costs
 * what it changes; from time to time a checkpoint writes out the documents and empties the journal.
 */
export class SqliteStore implements Store {
  readonly facts: StoreFacts;
  readonly #lock: Disposable | undefined;
  readonly #disk: Disk | undefined;
  readonly #db: DatabaseSync;
  readonly #tables: SqliteTables;
  readonly #blobs: SqliteBlobs;
  readonly #access: SqliteAccess;
  readonly #indexes: SqliteIndexes;
  readonly #sessions: SqliteSessions;
  readonly #personal: SqlitePersonalBytes;
  readonly #purges: SqlitePurges;
  #journal = new Journal();

  static open(path: string, clock: Clock = systemClock): SqliteStore {
    const lock = lockStore(path);
    try {
      const reserve = lock && fileReserve(`${storeTarget(path)}-reserve`);
      // One that a crash left gives room for the recovery.
      reserve?.release();
      const db = openDatabase(path, clock);
      return new SqliteStore(db, { lock, disk: reserve && new Disk(db, reserve, clock) });
    } catch (error) {
      lock?.[Symbol.dispose]();
      throw error;
    }
  }

  /** Takes over a database from `openDatabase`, and recovers what a crash left in its journal. */
  constructor(db: DatabaseSync, { lock, disk }: { lock?: Disposable; disk?: Disk } = {}) {
    this.#lock = lock;
    this.#disk = disk;
    this.#db = db;
    this.#personal = new SqlitePersonalBytes(db);
    this.#tables = new SqliteTables(db);
    this.#blobs = new SqliteBlobs(db);
    this.#access = new SqliteAccess(db);
    this.#indexes = new SqliteIndexes(db);
    this.#sessions = new SqliteSessions(db);
    this.#purges = new SqlitePurges(db);
    this.facts = { ...this.#tables.facts(), disabled: this.#access.disabled() };
    for (const record of this.#tables.journal()) {
      this.#journal.add(Journal.decode(record), record.length);
    }
  }

  readSpaces(spaces: readonly DID[]): Promise<(StoredSpace | undefined)[]> {
    return attempt(() =>
      this.#tables.spaces(spaces).map((stored, i) => {
        const space = spaces[i];
        const bytes = this.#journal.spaces.get(space)?.bytes ?? stored?.bytes;
        if (bytes === undefined) return undefined;
        const recent = this.#journal.documents.get({ space, key: accessListName(space) });
        const due = stored ? stored.due : this.#access.due(space);
        return {
          bytes,
          ...due !== undefined && { due },
          ...(stored?.isPurging ?? this.#purges.has(space)) && { isPurging: true },
          list: recent ? this.#withText(recent) : stored?.list,
        };
      })
    );
  }

  readHeads(documents: readonly Address[]): Promise<(Head | undefined)[]> {
    return attempt(() =>
      this.#tables.heads(documents).map((stored, i) =>
        this.#journal.documents.get(documents[i]) ?? stored
      )
    );
  }

  readTexts(documents: readonly Address[]): Promise<string[]> {
    return readEach(documents, (address) => {
      const recent = this.#journal.documents.get(address);
      return (recent ? this.#withText(recent) : this.#tables.document(address)!).text;
    });
  }

  readWatermarks(sessions: readonly Address[]): Promise<(Watermark | undefined)[]> {
    return readEach(
      sessions,
      (address) => this.#journal.watermarks.get(address)?.mark ?? this.#tables.mark(address),
    );
  }

  readPersonalBytes(query: { space: DID; limit: number }): Promise<PersonalBytes[]> {
    return attempt(() => this.#personal.read(query, this.#journal.documents.in(query.space)));
  }

  countSpaces(creators: readonly DID[]): Promise<number[]> {
    return readEach(
      creators,
      (creator) => this.#tables.created(creator) + (this.#journal.created.get(creator) ?? 0),
    );
  }

  readAccessLog(query: LogQuery): ReturnType<Store["readAccessLog"]> {
    return attempt(() => this.#access.log(query));
  }

  readHistory(query: HistoryQuery): Promise<LoggedAccess[]> {
    return attempt(() => this.#access.history(query));
  }

  readMemberships(query: MembershipQuery): Promise<SpaceEntry[]> {
    return attempt(() => this.#access.memberships(query));
  }

  readDues(limit: number): Promise<Due[]> {
    return attempt(() => this.#access.dues(limit));
  }

  lastAccessPosition(grantee: string): Promise<number> {
    return attempt(() => this.#access.last(grantee));
  }

  scanIndex(scan: IndexScan): ReturnType<Store["scanIndex"]> {
    return attempt(() => this.#indexes.scan(scan));
  }

  listKeys(listing: Listing): Promise<string[]> {
    return attempt(() => {
      if (listing.of === "blobs") return this.#blobs.hashes(listing);
      return listDocuments(listing, {
        stored: (page) => this.#tables.keys(page),
        recent: this.#journal.documents.in(listing.space),
      });
    });
  }

  readBlob(blob: Address): Promise<StoredBlob | undefined> {
    return attempt(() => this.#blobs.find(blob));
  }

  readChunk(chunk: Omit<Chunk, "bytes">): Promise<Uint8Array | undefined> {
    return attempt(() => this.#blobs.chunk(chunk));
  }

  writeChunk(chunk: Chunk): Promise<void> {
    return this.#writing(false, () => this.#blobs.putChunk(chunk));
  }

  dropChunks(upload: string): Promise<boolean> {
    return this.#writing(true, () => this.#blobs.dropChunks(upload));
  }

  async write(changes: Changes): Promise<void> {
    await this.#writing(!!changes.makesRoom, () => {
      if (this.#journal.full) this.#checkpoint(() => {});
      const record = Journal.encode(changes);
      const { access, blobs, dues, disabled, entries, erased } = changes;
      if (
        ![access, blobs, dues, disabled, entries, erased].some((rows) => rows?.length) &&
        changes.served === undefined
      ) {
        this.#tables.append(record);
      } else {
        inTransaction(this.#db, () => {
          this.#tables.append(record);
          this.#writeRows(changes);
        });
      }
      this.#journal.add(changes, record.length);
    });
    if (!changes.makesRoom || !this.#disk?.isShort) return;
    // A deleted document's pages are free only once the tables know. If this fails, the next one tries again.
    await attempt(() => this.#checkpoint(() => {})).catch(() => {});
  }

  readIdleSessions(horizon: number): Promise<Address[]> {
    return attempt(() =>
      this.#sessions.idle(horizon).filter((session) =>
        (this.#journal.watermarks.get(session)?.mark.era ?? horizon) <= horizon
      )
    );
  }

  expire(expiry: Expiry): Promise<(Address & Head)[]> {
    return this.#writing(true, () => this.#checkpoint(() => this.#sessions.expire(expiry)));
  }

  readPurging(limit: number): Promise<DID[]> {
    return attempt(() => this.#purges.waiting(limit));
  }

  purge(space: DID): Promise<boolean> {
    return this.#writing(true, () => {
      if (!this.#purges.has(space)) return false;
      if (this.#purges.step(space)) return true;
      // The journal's records may still hold some of the content.
      this.#checkpoint(() => {});
      return false;
    });
  }

  pruneAccessLog(cutoff: LogCutoff): Promise<boolean> {
    return this.#writing(true, () => this.#access.prune(cutoff));
  }

  readLogSpan(): Promise<LogSpan> {
    return attempt(() => this.#access.span());
  }

  /** Loses nothing if its checkpoint fails: the journal stays, and the next start recovers it. */
  close(): Promise<void> {
    return attempt(() => {
      using _lock = this.#lock;
      using _db = this.#db;
      this.#disk?.[Symbol.dispose]();
      this.#checkpoint(() => {});
    });
  }

  #writing<T>(makesRoom: boolean, job: () => T): Promise<T> {
    return attempt(() => this.#disk ? this.#disk.write(job, makesRoom) : job());
  }

  /** The changes that go straight into their tables. */
  #writeRows(changes: Changes): void {
    this.#access.write(changes);
    this.#indexes.write(changes);
    for (const blob of changes.blobs ?? []) this.#blobs.change(blob);
    for (const space of changes.erased ?? []) this.#purges.begin(space);
  }

  #withText(changed: Changed): Head & { text: string } {
    return { version: changed.version, size: changed.size, text: this.#tables.textAfter(changed) };
  }

  /** Moves the journal into the tables, and runs `then` in the same transaction. */
  #checkpoint<T>(then: () => T): T {
    const result = inTransaction(this.#db, () => {
      this.#tables.put(this.#journal);
      this.#tables.clearJournal();
      return then();
    });
    this.#journal = new Journal();
    return result;
  }
}

function attempt<T>(job: () => T): Promise<T> {
  try {
    return Promise.resolve(job());
  } catch (error) {
    return Promise.reject(toStoreError(error));
  }
}

function readEach<Key, T>(keys: readonly Key[], read: (key: Key) => T): Promise<T[]> {
  return attempt(() => keys.map(read));
}
