import { ABSENT, UNMATCHED, type Version } from "../../../protocol/document/commit.ts";
import type { DocumentName } from "../../../protocol/document/document_name.ts";
import {
  hasStamp,
  isAhead,
  type Stamp,
  type StampRecord,
} from "../../../protocol/document/stamp.ts";
import { Draft } from "../../../protocol/json/draft.ts";
import type { Json } from "../../../protocol/json/json.ts";
import { overwrites, type Patch } from "../../../protocol/json/patch.ts";
import { tryApply } from "../../../protocol/optimistic/pending_patch.ts";
import { itemOf } from "../../../protocol/query/items.ts";
import type { KeptDocument, KeptDocuments } from "./kept_documents.ts";
import { addToWindows } from "./kept_queries.ts";
import type { Head } from "./layout.ts";
import { lackedThrough } from "./stamp_records.ts";

/** When a tab was sent something. */
export interface Moment {
  readonly time: number;
  /** The latest revision that the tab knew of. */
  readonly revision: number;
  /** What was stored up to this revision is older, since the tab's session began after it. */
  readonly floor: number;
  /** The stamped writes that the documents included, once the server's frame had been applied. */
  stamps?: StampRecord;
}

/** A document as the server has sent it. */
export interface Sent {
  readonly version: Version;
  readonly value: Json | undefined;
  readonly end?: string;
  readonly moment: Moment;
}

/** A write that the server has applied to a document of which the tab has no current copy. */
export interface AppliedWrite {
  readonly stamp: Stamp;
  /** Set if `stamp` is a stand-in, which no record has. Only what was stored up to this revision surely lacks the write. */
  readonly sentAfter?: number;
  readonly patch: Patch;
  readonly version: Version | undefined;
  readonly moment: Moment;
}

interface Change {
  sent?: Sent;
  /** The writes that `sent` includes. They go on top of the stored copy if that wins over `sent`. */
  readonly included: AppliedWrite[];
  /** Those since `sent`, or since the document was stored. */
  readonly writes: AppliedWrite[];
  /** The version of an item that has left a query by a change of its own. */
  outdated?: Version;
}

/** What one tab has learned of one space, and has yet to store. */
export class UnsavedChanges {
  /** The stamped writes that the documents include. */
  stamps: StampRecord | undefined;
  /** What was stored up to this revision is older than `stamps`. */
  floor = 0;
  readonly #changes = new Map<DocumentName, Change>();
  /** The items that this device has written, each with the queries that the server has told of that. */
  readonly #written = new Map<DocumentName, ReadonlySet<DocumentName> | undefined>();

  get size(): number {
    return this.#changes.size + this.#written.size;
  }

  sentAt(name: DocumentName): Moment | undefined {
    return this.#changes.get(name)?.sent?.moment;
  }

  sentValue(name: DocumentName): Json | undefined {
    return this.#changes.get(name)?.sent?.value;
  }

  setSent(name: DocumentName, sent: Sent): void {
    const { included = [], writes = [] } = this.#changes.get(name) ?? {};
    this.#changes.set(name, { sent, included: included.concat(writes), writes: [] });
  }

  /** Notes a write that the tab's own copy has taken. */
  addIncluded(name: DocumentName, write: AppliedWrite): void {
    this.#changeOf(name).included.push(write);
  }

  addWrite(name: DocumentName, write: AppliedWrite): void {
    // Another tab's write may be heard of after the documents that include it.
    if (!hasStamp(this.sentAt(name)?.stamps, write.stamp)) this.#changeOf(name).writes.push(write);
  }

  noteWritten(name: DocumentName, informed?: ReadonlySet<DocumentName>): void {
    if (name.includes(":item:")) this.#written.set(name, informed);
  }

  noteOutdated(name: DocumentName, version: Version): void {
    this.#changeOf(name).outdated = version;
  }

  /** The record that goes with the documents, once these changes are on top of those of `head`. */
  stampsOver(head: Head | undefined): StampRecord | undefined {
    return !this.stamps || this.#isBehind(head) ? head?.stamps : this.stamps;
  }

  /** Puts the changes on top of the documents of `head`, as they would be stored at `revision`. */
  applyTo(documents: KeptDocuments, head: Head | undefined, revision: number): void {
    const isBehind = this.#isBehind(head);
    /** Whether another tab has stored a later copy. Only then is the stored one read. */
    const isOvertaken = (name: DocumentName, { moment }: Sent) => {
      if (!head || (!isBehind && head.revision <= moment.revision)) return false;
      const label = documents.label(name);
      if (!label) return false;
      const hasLaterWrite = Object.entries(label.applied ?? {})
        .some(([tab, n]) => !hasStamp(this.stamps, [tab, n, 0]));
      if (isBehind) return label.revision > moment.floor || hasLaterWrite;
      // A clock may have been set back, so the times count only where the stamps can't tell.
      if (!hasLaterWrite && isAhead(moment.stamps, head.stamps)) return false;
      return label.revision > moment.revision && label.time > moment.time;
    };
    const overtaken = new Set<DocumentName>();
    for (const [name, { sent, included, writes: later, outdated }] of this.#changes) {
      const isOurs = !!sent && !isOvertaken(name, sent);
      if (isOurs) {
        const { version, value, end, moment: { time } } = sent;
        documents.set(name, { label: { version, revision, time, end }, value });
      } else if (sent) overtaken.add(name);
      const writes = sent && !isOurs ? included.concat(later) : later;
      const isNew = ({ stamp, sentAfter, patch }: AppliedWrite) =>
        isOurs ||
        (sentAfter === undefined ? !hasStamp(head?.stamps, stamp) : !sent && overwrites(patch));
      if (writes.length > 0) {
        const needsNoBase = overwrites(writes[0].patch) && isNew(writes[0]);
        const base = needsNoBase ? undefined : documents.get(name);
        const document = withWrites(base, writes, { isNew, revision, head });
        if (document !== base) documents.set(name, document);
      }
      if (outdated !== undefined && documents.label(name)?.version === outdated) {
        const { label, value } = documents.get(name)!;
        documents.set(name, { label: { ...label, isOutdated: true }, value });
      }
    }
    // A window that came with a write's verdict, or later, may rightly lack its item. Another tab's may not.
    const isInformed = (query: DocumentName, item: DocumentName) =>
      !!this.#written.get(item)?.has(query) && !overtaken.has(query);
    const items = [...this.#written.keys()].flatMap((name) => itemOf(name) ?? []);
    for (const [collection, group] of Map.groupBy(items, (item) => item.collection)) {
      addToWindows(documents, collection, group.map(({ id }) => id), isInformed);
    }
  }

  /** Returns what to call once the changes so far have been stored. */
  checkpoint(): () => void {
    const taken = [...this.#changes].map(([name, change]) =>
      [name, change, change.included.length, change.writes.length, change.outdated] as const
    );
    const written = [...this.#written.keys()];
    return () => {
      for (const [name, change, included, count, outdated] of taken) {
        if (this.#changes.get(name) !== change) continue;
        change.sent = undefined;
        change.included.splice(0, included);
        change.writes.splice(0, count);
        if (change.included.length + change.writes.length === 0 && change.outdated === outdated) {
          this.#changes.delete(name);
        }
      }
      for (const name of written) if (!this.#changes.has(name)) this.#written.delete(name);
    };
  }

  #isBehind(head: Head | undefined): boolean {
    return !!head && head.revision > this.floor && isAhead(head.stamps, this.stamps);
  }

  #changeOf(name: DocumentName): Change {
    let change = this.#changes.get(name);
    if (!change) this.#changes.set(name, change = { included: [], writes: [] });
    return change;
  }
}

/** `base` with those of `writes` that it does not include. Without a base, they count from one that replaces it. */
function withWrites(
  base: KeptDocument | undefined,
  writes: readonly AppliedWrite[],
  { isNew, revision, head }: {
    isNew(write: AppliedWrite): boolean;
    revision: number;
    head: Head | undefined;
  },
): KeptDocument | undefined {
  const draft = new Draft(base?.value);
  let label = base?.label;
  let isOurs = false;
  for (const write of writes) {
    const { stamp: [tab, n], patch, version, moment: { time } } = write;
    const isWhole = overwrites(patch);
    if (!label && !isWhole) continue;
    if (label && (label.applied?.[tab] ?? 0) >= n) continue;
    const lacked = write.sentAfter ?? lackedThrough(head, write.stamp);
    if (label && !isOurs && !isNew(write) && label.revision > lacked) continue;
    tryApply(draft, patch);
    isOurs ||= isWhole;
    const applied = { ...label?.applied, [tab]: n };
    // A patch's version may also hold others' changes, which this copy lacks.
    label = isWhole
      ? { version: version ? draft.exists ? version : ABSENT : UNMATCHED, revision, time, applied }
      : { ...label!, version: UNMATCHED, applied };
  }
  return label === base?.label ? base : { label: label!, value: draft.value };
}
