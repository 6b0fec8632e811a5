import type { DatabaseSync } from "node:sqlite";
import { type Clock, systemClock } from "../../../../protocol/async/clock.ts";
import type { DID } from "../../../../protocol/identity/did.ts";
import type { Json } from "../../../../protocol/json/json.ts";
import { accessListName } from "../../../../protocol/document/document_name.ts";
import type { ParentKey } from "../../../../protocol/access/grantees.ts";
import type { Watermark } from "../../sessions/watermark.ts";
import type { StoreFacts } from "../facts.ts";
import { encodeValue, LARGE } from "../../cache/large_values.ts";
import { type Content, textOf } from "../content.ts";
import type { ChangeLogQuery, ChangeQuery, Compaction } from "../change_log.ts";
import { currentChanges } from "../current_changes.ts";
import { SqliteChangeLog } from "./change_log.ts";
import { Checkpoints } from "./checkpoints.ts";
import type { Journal, JOURNAL_LIMITS } from "./journal.ts";
import { type Changed, encodeRecord, inTables } from "./journal_record.ts";
import { SqliteAccess } from "./access.ts";
import { SqliteBlobs } from "./blobs.ts";
import { Disk } from "./disk.ts";
import { LogEraser } from "./erasure.ts";
import { lockPath, lockStore, openDatabase, toStoreError } from "./file.ts";
import { inTransaction } from "./statements.ts";
import { SqliteIndexes } from "./indexes.ts";
import { ItemScans } from "./item_scans.ts";
import { listDocuments } from "./listing.ts";
import { SqlitePersonalBytes } from "./personal_bytes.ts";
import { SqlitePurges } from "./purges.ts";
import { reserveIn } from "./reserve.ts";
import { SqliteSessions } from "./sessions.ts";
import { SqliteTables } from "./tables.ts";
import type {
  Address,
  Changes,
  Chunk,
  Deletion,
  DIDRange,
  DocumentChange,
  Due,
  Expiry,
  Head,
  HeadAndText,
  HeadRequest,
  HistoryQuery,
  IndexScan,
  ItemScan,
  Listing,
  LogCutoff,
  LoggedAccess,
  LogQuery,
  LogSpan,
  Membership,
  MembershipQuery,
  PersonalBytes,
  Store,
  StoredBlob,
  StoredSpace,
} from "../store.ts";

/** A text of this size is on the page that has its head, so reading it too costs next to nothing. */
const SMALL = 2_048;
/** The most text that comes with one call's heads, whose caller can't yet tell what they weigh. */
const TEXT_WITH_HEADS = 4 * 2 ** 20;

/**
 * A store in one SQLite file. A write appends one row of patches to a journal table, so it costs
 * what it changes; `Checkpoints` moves the oldest patches into the documents.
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
  readonly #items: ItemScans;
  readonly #sessions: SqliteSessions;
  readonly #personal: SqlitePersonalBytes;
  readonly #purges: SqlitePurges;
  readonly #checkpoints: Checkpoints;
  readonly #changeLog: SqliteChangeLog;
  readonly #log: LogEraser;

  static open(path: string, clock: Clock = systemClock): SqliteStore {
    using stack = new DisposableStack();
    const lock = stack.use(lockStore(path));
    const reserve = lock && stack.use(reserveIn(lock, lockPath(path)));
    // One that a crash left gives room for the recovery.
    reserve?.release();
    const db = openDatabase(path, clock);
    const disk = reserve && new Disk(db, reserve, clock);
    const held = new DisposableStack();
    const store = new SqliteStore(db, { lock: held, disk, clock });
    held.use(stack.move());
    return store;
  }

  /** Takes over a database from `openDatabase`, and recovers what a crash left in its journal. */
  constructor(
    db: DatabaseSync,
    { lock, disk, journalLimits, entryLogLimit, clock = systemClock }: {
      clock?: Clock;
      lock?: Disposable;
      disk?: Disk;
      entryLogLimit?: number;
      journalLimits?: typeof JOURNAL_LIMITS;
    } = {},
  ) {
    this.#lock = lock;
    this.#disk = disk;
    this.#db = db;
    this.#personal = new SqlitePersonalBytes(db);
    this.#tables = new SqliteTables(db);
    this.#blobs = new SqliteBlobs(db);
    this.#access = new SqliteAccess(db);
    this.#indexes = new SqliteIndexes(db, entryLogLimit);
    this.#items = new ItemScans(db);
    this.#sessions = new SqliteSessions(db);
    this.#purges = new SqlitePurges(db, this.#tables.segments);
    this.facts = { ...this.#tables.facts(), disabled: this.#access.disabled() };
    this.#checkpoints = new Checkpoints(db, this.#tables, journalLimits);
    this.#changeLog = new SqliteChangeLog(db, this.#tables.segments, () => this.#journal.changes);
    this.#log = new LogEraser(db, clock);
    // A crash may have come between a purge and this.
    if (lock) this.#log.erase();
  }

  get #journal(): Journal {
    return this.#checkpoints.journal;
  }

  readSpaces(spaces: readonly DID[]): Promise<(StoredSpace | undefined)[]> {
    return attempt(() =>
      this.#tables.spaces(spaces).map((stored, i) => {
        const space = spaces[i];
        const bytes = this.#journal.spaces.get(space)?.bytes ?? stored?.bytes;
        if (bytes === undefined) return undefined;
        const recent = this.#journal.documents.get({ space, key: accessListName(space) });
        const due = stored ? stored.due : this.#access.due(space);
        const deletedBy = stored ? stored.deletedBy : this.#access.deletedBy(space);
        return {
          bytes,
          ...deletedBy && { deletedBy },
          ...due !== undefined && { due },
          ...(stored?.isPurging ?? this.#purges.has(space)) && { isPurging: true },
          ...(stored?.hasChildren ?? this.#access.hasChildren(space)) && { hasChildren: true },
          list: recent ? this.#withText(recent) : stored?.list,
        };
      })
    );
  }

  readHeads(documents: readonly HeadRequest[]): Promise<(HeadAndText | undefined)[]> {
    const longest = documents.some(({ withText }) => withText)
      ? Math.min(SMALL, TEXT_WITH_HEADS / documents.length)
      : -1;
    return attempt(() =>
      this.#tables.documents(documents, longest).map((stored, i) =>
        this.#journal.documents.get(documents[i]) ?? stored
      )
    );
  }

  readTexts(documents: readonly Address[]): Promise<string[]> {
    return readEach(documents, (address) => textOf(this.#content(address)));
  }

  readContent(document: Address): Promise<Content> {
    return attempt(() => this.#content(document));
  }

  readWatermarks(sessions: readonly Address[]): Promise<(Watermark | undefined)[]> {
    return readEach(
      sessions,
      (address) => this.#journal.watermarks.get(address)?.mark ?? this.#tables.mark(address),
    );
  }

  readPersonalTotals(query: { space: DID; principals: readonly DID[] }): Promise<number[]> {
    return attempt(() => this.#personal.totals(query, this.#journal.documents.in(query.space)));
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

  readMemberships(query: MembershipQuery): Promise<Membership[]> {
    return attempt(() => this.#access.memberships(query));
  }

  readDues(limit: number): Promise<Due[]> {
    return attempt(() => this.#access.dues(limit));
  }

  readParents(spaces: readonly DID[]): Promise<(ParentKey | undefined)[]> {
    return readEach(spaces, (space) => this.#access.parent(space));
  }

  scanIndex(scan: IndexScan): ReturnType<Store["scanIndex"]> {
    return attempt(() => this.#indexes.scan(scan));
  }

  scanItems(scan: ItemScan): ReturnType<Store["scanItems"]> {
    return attempt(() =>
      this.#items.read(scan, {
        recent: this.#journal.documents.in(scan.space),
        textOf: (document) => textOf(this.#content(document)),
      })
    );
  }

  listSpaces(range: DIDRange): Promise<DID[]> {
    return attempt(() => {
      const recent = this.#journal.spaces.keys().filter((space) => space > range.after);
      return [...new Set([...this.#tables.spacesIn(range), ...recent])].sort().slice(
        0,
        range.limit,
      );
    });
  }

  listDisabled(range: DIDRange): Promise<DID[]> {
    return attempt(() => this.#access.disabled(range));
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
      const large = changes.documents.filter(isLargeValue);
      const documents = changes.documents.map((d) => isLargeValue(d) ? inTables(d) : d);
      const record = encodeRecord(
        large.length > 0 ? { ...changes, documents } : changes,
        this.#changeLog.last,
      );
      this.#checkpoints.makeRoom(documents.length + changes.watermarks.length, record.text.length);
      const { access, blobs, dues, disabled, entries, erased, deletions } = changes;
      // A sweep takes room, which a full disk keeps for the removal itself.
      if (!(changes.makesRoom && this.#disk?.isShort)) this.#indexes.makeRoom(changes);
      const forTables = [large, access, blobs, dues, disabled, entries, erased, deletions];
      if (!forTables.some((rows) => rows?.length) && changes.served === undefined) {
        this.#tables.append(record.text);
      } else {
        inTransaction(this.#db, () => {
          this.#tables.append(record.text);
          for (const document of large) {
            this.#tables.putDocument(document, encodeValue(document.patch[0][2] as Json));
          }
          this.#writeRows(changes);
        });
      }
      this.#journal.add(record);
      this.#changeLog.last += record.changeLog.length;
    });
    if (!changes.makesRoom || !this.#disk?.isShort) return;
    // A deleted document's pages are free only once the tables know. If this fails, the next one tries again.
    await attempt(() => this.#checkpoints.empty(() => {}, { keepEdits: true })).catch(() => {});
  }

  readIdleSessions(horizon: number): Promise<Address[]> {
    return attempt(() =>
      this.#sessions.idle(horizon).filter((session) =>
        (this.#journal.watermarks.get(session)?.mark.era ?? horizon) <= horizon
      )
    );
  }

  expire(expiry: Expiry): Promise<(Address & Head)[]> {
    return this.#writing(
      true,
      () => this.#checkpoints.empty(() => this.#sessions.expire(expiry), { keepEdits: true }),
    );
  }

  readDeletions(limit: number): Promise<Deletion[]> {
    return attempt(() => this.#access.deletions(limit));
  }

  readPurging(limit: number): Promise<DID[]> {
    return attempt(() => this.#purges.waiting(limit));
  }

  purge(space: DID): Promise<boolean> {
    return this.#writing(true, () => {
      if (!this.#purges.has(space)) return false;
      if (this.#purges.step(space)) return true;
      // The journal's records may still hold some of the content.
      this.#checkpoints.empty(() => this.#purges.end(space), { keepEdits: true });
      this.#log.erase();
      return false;
    });
  }

  pruneAccessLog(cutoff: LogCutoff): Promise<boolean> {
    return this.#writing(true, () => this.#access.prune(cutoff));
  }

  readChangeLog(query: ChangeLogQuery): ReturnType<Store["readChangeLog"]> {
    return attempt(() => this.#changeLog.read(query));
  }

  readChanges(query: ChangeQuery): ReturnType<Store["readChanges"]> {
    return currentChanges(this, query);
  }

  readCompaction(): ReturnType<Store["readCompaction"]> {
    return attempt(() => this.#changeLog.compaction());
  }

  compactChangeLog(compaction: Compaction): Promise<void> {
    return this.#writing(true, () => this.#changeLog.compact(compaction));
  }

  readLogSpan(): Promise<LogSpan> {
    return attempt(() => this.#access.span());
  }

  /** Loses nothing if its checkpoint fails: the journal stays, and the next start recovers it. */
  close(): Promise<void> {
    return attempt(() => {
      using _lock = this.#lock;
      using _db = this.#db;
      using _log = this.#log;
      this.#disk?.[Symbol.dispose]();
      this.#checkpoints.empty(() => {}, { keepEdits: false });
      this.#indexes.settle();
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
    return { version: changed.version, size: changed.size, text: textOf(this.#content(changed)) };
  }

  #content(address: Address): Content {
    const recent = this.#journal.documents.get(address);
    return recent
      ? this.#tables.content(recent)
      : { value: this.#tables.document(address)!.text, tail: "" };
  }
}

/**
 * Whether a change only sets a large value, which goes straight into its table and so is written once.
 * An access list can't, since it is read through its space's row, which may still be in the journal.
 */
function isLargeValue({ space, key, size, patch }: DocumentChange): boolean {
  return size > LARGE && patch.length === 1 && patch[0][0] === "set" && patch[0][1].length === 0 &&
    key !== accessListName(space);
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
