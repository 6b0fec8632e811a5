import { startsAcross } from "../../../protocol/across/space_plans.ts";
import { oncePerTick } from "../../../protocol/async/once_per_tick.ts";
import type { Write } from "../../../protocol/document/commit.ts";
import { type DocumentName, isViewName } from "../../../protocol/document/document_name.ts";
import type { Stamp, StampRecord } from "../../../protocol/document/stamp.ts";
import { equal } from "../../../protocol/json/diff.ts";
import { isQueryName } from "../../../protocol/query/query_name.ts";
import type { QueryWindow } from "../../../protocol/query/types.ts";
import type { Verdict, WriteOrigin } from "../../replica/copy_keeper.ts";
import type { Replica } from "../../replica/replica.ts";
import type { ReplicaDocument } from "../../replica/replica_document.ts";
import type { StampWatch } from "../outbox/stamp_watch.ts";
import { keptWindow, NamedQuery } from "./kept_queries.ts";
import type { ReplicaStore } from "./replica_store.ts";
import type { ReplicaWriter } from "./replica_writer.ts";
import type { AppliedWrite, Moment, UnsavedChanges } from "./unsaved_changes.ts";

/** The views that any member may see. Those for owners are not kept, so a lowering has nothing to erase. */
const KEPT_VIEW = /^view:\["(query|count|output|level|inGroup|revokedAbove|spaces|blob)"/;

export function isKept(name: DocumentName): boolean {
  return isViewName(name) ? KEPT_VIEW.test(name) : !name.startsWith("session:");
}

/** Whether the server is keeping a copy current. */
const isCurrent = (document: ReplicaDocument | undefined): document is ReplicaDocument =>
  document?.watch !== undefined && document.version !== undefined && !document.borrowed;

export interface RecorderContext {
  readonly store: ReplicaStore;
  readonly writer: ReplicaWriter;
  /** The recorders that have something for `snapshot`. */
  readonly behind: Set<SpaceRecorder>;
  /** The time, which never goes back. */
  now(): number;
  /** Stands in for the stamp of a write that has none. */
  newStamp(): Stamp;
}

/** Passes what the server tells one replica on to the space's unsaved changes. */
export class SpaceRecorder {
  /** What was stored up to this revision is older than what the replica has been sent. */
  floor = 0;
  /** The window of each query as it is kept, so that only the items that have changed are stored. */
  windows: WeakMap<ReplicaDocument, QueryWindow> = new WeakMap();
  readonly #replica: Replica;
  readonly #stamps: StampWatch | undefined;
  readonly #context: RecorderContext;
  /** The copies that have changed. Reading a value costs a copy, so they are read only to be stored. */
  readonly #changed = new Map<ReplicaDocument, Moment>();
  /** The copies that came without a record of stamps. Stored so, nobody could tell which writes they include. */
  readonly #unrecorded = new Set<ReplicaDocument>();
  /** The writes that the server has applied in this tick. */
  #applied: [DocumentName, Omit<AppliedWrite, "moment">][] = [];
  /** The queries in use that the server has sent. */
  readonly #queries = new Set<ReplicaDocument>();
  /** The names of the queries whose windows have this tick's verdicts. It is filled when the tick ends. */
  #informed: Set<DocumentName> | undefined;
  #lastStamps: StampRecord | undefined;
  #moment: Moment | undefined;
  readonly #endTickSoon = oncePerTick(() => this.#endTick());

  constructor(replica: Replica, stamps: StampWatch | undefined, context: RecorderContext) {
    this.#replica = replica;
    this.#stamps = stamps;
    this.#context = context;
    this.#lastStamps = context.writer.unsavedIn(replica.space)?.stamps;
  }

  /** Notes that the server has said something of the space in this tick. */
  touch(): Moment {
    if (this.#moment) return this.#moment;
    const { store, behind, now } = this.#context;
    behind.add(this);
    this.#endTickSoon();
    return this.#moment = { time: now(), revision: store.state.revision, floor: this.floor };
  }

  /** Whether a write has been applied in this tick. */
  get hasApplied(): boolean {
    return this.#applied.length > 0;
  }

  received(document: ReplicaDocument): void {
    if (!isKept(document.name) || !isCurrent(document)) return;
    if (isQueryName(document.name)) this.#queries.add(document);
    if (this.#stamps && !this.#stamps.sentRecord) {
      this.#changed.delete(document);
      this.#unrecorded.add(document);
    } else this.#changed.set(document, this.touch());
  }

  /** The server has sent its record of stamps, which holds for every current copy. */
  recordReceived(): void {
    const documents = [...this.#unrecorded];
    this.#unrecorded.clear();
    for (const document of documents) this.received(document);
  }

  receivedAll(): void {
    this.windows = new WeakMap();
    for (const document of this.#replica.documents()) this.received(document);
  }

  releasing(document: ReplicaDocument): void {
    const moment = this.#changed.get(document);
    if (moment) this.#read(document, moment, this.#changes());
    this.#changed.delete(document);
    this.#unrecorded.delete(document);
    this.#queries.delete(document);
    this.windows.delete(document);
  }

  applied(writes: readonly Write[], origin: WriteOrigin, verdict: Verdict | undefined): void {
    const version = verdict?.version;
    const source = typeof origin === "number"
      ? { stamp: this.#context.newStamp(), sentAfter: origin }
      : { stamp: origin };
    for (const write of writes) {
      if (!isKept(write[0])) continue;
      this.touch();
      this.#context.writer.change(this.#replica.space)
        .noteWritten(write[0], verdict && (this.#informed ??= new Set()));
      const document = this.#replica.find(write[0]);
      if (version !== undefined && isCurrent(document)) this.received(document);
      this.#applied.push([write[0], { ...source, patch: write[1], version }]);
    }
  }

  /** Brings the unsaved changes up to date. */
  snapshot(): void {
    this.#endTick();
    this.#context.behind.delete(this);
    if (this.#changed.size === 0) return;
    const changes = this.#changes();
    for (const [document, moment] of this.#changed) this.#read(document, moment, changes);
    this.#changed.clear();
  }

  /** Drops what has not reached the unsaved changes. */
  forget(): void {
    this.#changed.clear();
    this.#unrecorded.clear();
    this.#queries.clear();
    this.#applied = [];
    this.#moment = this.#informed = undefined;
    this.windows = new WeakMap();
  }

  /** By now a frame's outcomes, documents and stamps have all been applied. */
  #endTick(): void {
    const moment = this.#moment;
    if (!moment) return;
    const changes = this.#changes();
    for (const [name, applied] of this.#applied.splice(0)) {
      const write = { ...applied, moment };
      const copy = this.#replica.find(name);
      const isTaken = (isCurrent(copy) && !this.#unrecorded.has(copy)) ||
        changes.sentAt(name) === moment;
      if (isTaken) changes.addIncluded(name, write);
      else changes.addWrite(name, write);
    }
    for (const query of this.#informed ? this.#queries : []) {
      if (!isCurrent(query) || this.#unrecorded.has(query)) continue;
      if (!query.confirmedView.peek(["filling"])) this.#informed!.add(query.name);
    }
    this.#informed = undefined;
    this.#lastStamps = this.#stamps?.sentRecord ?? this.#lastStamps;
    changes.stamps = moment.stamps = this.#lastStamps;
    this.#moment = undefined;
  }

  #changes(): UnsavedChanges {
    const changes = this.#context.writer.change(this.#replica.space);
    changes.floor = this.floor;
    changes.stamps ??= this.#lastStamps;
    return changes;
  }

  #read(document: ReplicaDocument, moment: Moment, changes: UnsavedChanges): void {
    const { name, version, confirmed: value } = document;
    if (version === undefined) return;
    if (!isQueryName(name)) return changes.setSent(name, { version, value, moment });
    const [query, window] = [new NamedQuery(name), value as QueryWindow];
    const [before, end] = [this.windows.get(document), query.endOf(window)];
    this.windows.set(document, window);
    for (const [id, [version, value]] of Object.entries(window.items)) {
      if (before && Object.hasOwn(before.items, id) && before.items[id][0] === version) continue;
      changes.setSent(query.collection + id, { version, value, moment });
    }
    for (const [id, [version, value]] of Object.entries(before?.items ?? {})) {
      if (Object.hasOwn(window.items, id) || window.filling) continue;
      if (query.covers(end, id, value)) changes.noteOutdated(query.collection + id, version);
    }
    // Such a query's name would outlast a revoke of the space that its cursor is from.
    if (startsAcross(query.plan)) return;
    const kept = keptWindow(query, window);
    if (before && equal(keptWindow(query, before), kept) && query.endOf(before) === end) return;
    changes.setSent(name, { version, value: kept, end, moment });
  }
}
