import { UNMATCHED } from "../../../protocol/document/commit.ts";
import { SPACES_VIEW } from "../../../protocol/access/directory.ts";
import type { DID } from "../../../protocol/identity/did.ts";
import type { JsonObject } from "../../../protocol/json/json.ts";
import type { DeviceBatch } from "../device.ts";
import { KeptDocuments } from "./kept_documents.ts";
import {
  BLOCKS,
  blocksOf,
  EVERY_SPACE,
  type Head,
  HEADS,
  MARKS,
  type ReplicaState,
  spaceKey,
  STATE,
} from "./layout.ts";
import type { ReplicaStore, WrittenRows } from "./replica_store.ts";
import { advanceFence } from "./revision_fence.ts";
import { type BlockSink, bytesOf, SpaceTable } from "./space_table.ts";
import { advancesTo } from "./stamp_records.ts";
import type { UnsavedChanges } from "./unsaved_changes.ts";

/** What a head's own row counts towards the size limit. */
const HEAD_BYTES = 256;

/** The next revision of the kept replica, as it is put together in a run of a `ReplicaStore`'s reader. */
export class ReplicaChange implements WrittenRows, BlockSink {
  readonly erase: string[] = [];
  readonly marks: string[] = [];
  readonly heads = new Map<string, Head | undefined>();
  readonly blocks = new Map<string, string | undefined>();
  readonly revision: number;
  state: ReplicaState;
  readonly #store: ReplicaStore;

  constructor(store: ReplicaStore) {
    this.#store = store;
    this.revision = store.state.revision + 1;
    this.state = { ...store.state, revision: this.revision };
  }

  head(key: string): Head | undefined {
    if (this.heads.has(key) || this.erase.includes(HEADS)) return this.heads.get(key);
    return this.#store.head(key);
  }

  eraseAll(): void {
    this.erase.push(HEADS, BLOCKS);
    this.state = { ...this.state, bytes: 0, erasure: this.revision };
  }

  /** Erases a space, and remembers that it is denied. */
  deny(key: string): void {
    this.#eraseSpace(key);
    this.#setHead(key, { revision: this.revision, bytes: HEAD_BYTES });
    this.state = { ...this.state, denial: this.revision };
  }

  /** Records an erasure of which the store has only a mark. The directory's only accompanies others. */
  replaceMark(key: string, directory: DID): void {
    this.marks.push(key);
    if (key === EVERY_SPACE) this.eraseAll();
    else if (key !== spaceKey(directory)) this.deny(key);
  }

  save(key: string, space: DID, changes: UnsavedChanges): void {
    const head = this.head(key);
    const table = new SpaceTable(this.#store, key, head);
    const documents = new KeptDocuments(table);
    changes.applyTo(documents, head, this.revision);
    if (!this.#store.lacksNothing) return;
    const refs = table.with(documents.lines(this.revision), this);
    const [stamps, bytes] = [changes.stampsOver(head), HEAD_BYTES + bytesOf(refs)];
    const advances = advancesTo(head, stamps);
    this.#setHead(key, { ...refs, revision: this.revision, bytes, space, stamps, advances });
  }

  /**
   * As `save`, for the directory, whose list is to lose the `denied` spaces. A list that has lost any
   * space is written anew, since older blocks would still name that.
   */
  saveDirectory(
    key: string,
    { space, changes, denied, time }: {
      space: DID;
      changes: UnsavedChanges | undefined;
      denied: ReadonlySet<string>;
      time: number;
    },
  ): void {
    const { revision } = this;
    const head = this.head(key);
    const documents = new KeptDocuments(new SpaceTable(this.#store, key, head));
    const before = Object.keys(documents.get(SPACES_VIEW)?.value ?? {});
    changes?.applyTo(documents, head, revision);
    const listed = Object.entries(documents.get(SPACES_VIEW)?.value as JsonObject ?? {});
    const value = Object.fromEntries(listed.filter(([did]) => !denied.has(did)));
    if ([...before, ...listed.map(([did]) => did)].every((did) => Object.hasOwn(value, did))) {
      return changes && this.save(key, space, changes);
    }
    this.#eraseSpace(key);
    const table = new SpaceTable(this.#store, key);
    const anew = new KeptDocuments(table);
    anew.set(SPACES_VIEW, { label: { version: UNMATCHED, revision, time }, value });
    const refs = table.with(anew.lines(revision), this);
    this.#setHead(key, { ...refs, revision, bytes: HEAD_BYTES + bytesOf(refs), space });
  }

  /**
   * Drops the least recently used spaces until at most `bytes` are kept. The latest space only loses its
   * oldest pages. Denials and the directory, which are small, go last.
   */
  shrinkTo(bytes: number, directory: DID): void {
    const heads = this.#store.allHeads().sort(([, a], [, b]) => a.revision - b.revision);
    if (!this.#store.lacksNothing) return;
    const isSmall = ([, { space }]: [string, Head]) => !space || space === directory;
    const spaces = heads.filter((entry) => !isSmall(entry));
    const [latest] = spaces.slice(-1);
    this.state = { ...this.state, bytes: heads.reduce((sum, [, head]) => sum + head.bytes, 0) };
    for (const [key, head] of [...spaces, ...heads.filter(isSmall)]) {
      const room = head.bytes - HEAD_BYTES - (this.state.bytes - bytes);
      if (this.state.bytes <= bytes) break;
      if (key === latest?.[0] && room > 0) {
        const refs = new SpaceTable(this.#store, key, head).within(room, this);
        const { revision, space, stamps } = head;
        this.#setHead(key, { ...refs, revision, space, stamps, bytes: HEAD_BYTES + bytesOf(refs) });
        continue;
      }
      this.#eraseSpace(key);
      if (!head.space) this.state = { ...this.state, erasure: this.revision };
    }
  }

  addTo(batch: DeviceBatch): void {
    advanceFence(batch, this.revision - 1);
    const kept = [...this.heads].flatMap(([key, head]) => head?.space ? [key] : []);
    for (const key of kept.length > 0 ? [EVERY_SPACE, ...kept] : []) batch.unless.push(MARKS + key);
    for (const key of this.marks) batch.entries.set(MARKS + key, undefined);
    for (const prefix of this.erase) batch.erase.push(prefix);
    for (const [key, text] of this.blocks) batch.entries.set(key, text);
    for (const [key, head] of this.heads) batch.entries.set(HEADS + key, JSON.stringify(head));
    batch.entries.set(STATE, JSON.stringify(this.state));
  }

  #eraseSpace(key: string): void {
    if (this.head(key)?.space) this.erase.push(blocksOf(key));
    this.#setHead(key, undefined);
  }

  #setHead(key: string, head: Head | undefined): void {
    const bytes = this.state.bytes - (this.head(key)?.bytes ?? 0) + (head?.bytes ?? 0);
    this.state = { ...this.state, bytes };
    this.heads.set(key, head);
  }
}
