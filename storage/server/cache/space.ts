// The server's picture, in memory, of spaces and documents. Between rounds it shows what is durable.
import type { AccessList, Entry } from "../../../protocol/access/access_list.ts";
import { parentOfList } from "../../../protocol/access/grantees.ts";
import { isChildDID } from "../../../protocol/identity/space_did.ts";
import { Cached } from "./cached.ts";
import type { Tree } from "./tree.ts";
import { ABSENT, type Version } from "../../../protocol/document/commit.ts";
import type { DID } from "../../../protocol/identity/did.ts";
import { accessListName } from "../../../protocol/document/document_name.ts";
import { Draft } from "../../../protocol/json/draft.ts";
import type { Json } from "../../../protocol/json/json.ts";
import type { Patch } from "../../../protocol/json/patch.ts";
import { entriesOf, type ListState, listStateOf } from "./list_state.ts";
import type { Session, Watch } from "../sessions/session.ts";
import type { Deleter, Head, StoredSpace } from "../store/store.ts";
import { heapSize } from "../../../protocol/json/heap_size.ts";
import type { Shape } from "../../../protocol/json/shape.ts";
import { knownText, LARGE } from "./large_values.ts";

const OVERHEAD = 512;

/** An unbroken series of commits to one document by one session. */
export interface Run {
  readonly actor: string;
  readonly first: number;
  /** The document's version before the series. */
  readonly base: Version;
}

export class Document extends Cached {
  readonly container: Space;
  readonly space: DID;
  readonly key: string;
  /** `undefined` until it has been read from the store. */
  version: Version | undefined;
  size = 0;
  /** About how much heap `draft` takes, while it is parsed. */
  heap = 0;
  /** The shapes of the objects that patches have added to `draft`, which `heap` has counted. */
  shapes: Shape | undefined;
  /** A loan has it, so it is neither evicted nor changed by others' commits. */
  isLent = false;
  run: Run | undefined;
  /** The watches that are sent each change. */
  readonly watchers = new Set<Watch>();
  #text: string | undefined;
  #draft: Draft | undefined;

  constructor(container: Space, key: string) {
    super();
    this.container = container;
    this.space = container.did;
    this.key = key;
    if (container.isPurging) this.version = ABSENT;
  }

  /** Whether the content is here, in `text` and `draft`. */
  get loaded(): boolean {
    return this.version === ABSENT || this.#text !== undefined || this.#draft !== undefined;
  }

  get hasText(): boolean {
    return this.version === ABSENT || this.#text !== undefined;
  }

  get isParsed(): boolean {
    return this.version === ABSENT || this.#draft !== undefined;
  }

  /** Whether `draft` would take too long for a lane. Lists are always in memory, and are left out. */
  get isSlowToParse(): boolean {
    return this.size > LARGE && !this.isParsed && this !== this.container.listDocument;
  }

  /** Whether `text` would take too long for a lane. */
  get isSlowToSend(): boolean {
    return this.size > LARGE && !this.hasText;
  }

  /** Whether it is still its space's copy of the document, and so hears of each change. */
  get isCached(): boolean {
    return this.container.documents.get(this.key) === this;
  }

  /** The content, to change in place. If it is not loaded, the first patch must overwrite it. */
  get draft(): Draft {
    if (this.#draft) return this.#draft;
    const value = this.#text === undefined ? undefined : JSON.parse(this.#text);
    this.heap = heapSize(value ?? null);
    return this.#draft = new Draft(value);
  }

  get text(): string {
    return this.#text ??= this.#draft!.stringify();
  }

  get footprint(): number {
    // One character outside Latin-1 makes all of a text take two bytes each.
    const text = this.#text?.length ?? 0;
    return OVERHEAD + 2 * this.key.length + (this.#draft ? Math.max(this.heap, this.size) : 0) +
      2 * text;
  }

  loadText(text: string): void {
    this.#text = text;
  }

  loadValue({ draft, heap }: { draft: Draft; heap: number }): void {
    this.#draft = draft;
    this.heap = heap;
  }

  /** What `draft` holds has become durable. */
  changed({ version, size, heap = this.heap }: Head & { heap?: number }): void {
    this.version = version;
    this.size = size;
    this.heap = heap;
    this.#text = size > LARGE ? knownText(this.#draft?.peek([])) : undefined;
    this.#draft?.keep();
  }

  /** The store has dropped it, other than by a commit to it. */
  removed(): void {
    this.unload();
    this.changed({ version: ABSENT, size: 0 });
    this.run = undefined;
  }

  /** Leaves the content to be read from the store again. */
  unload(): void {
    this.#text = this.#draft = this.shapes = undefined;
    this.heap = 0;
  }

  evict(): void {
    if (this === this.container.listDocument || this.isLent) return;
    this.unload();
    if (this.watchers.size === 0 && this.isCached) this.container.documents.delete(this.key);
  }
}

export class Space extends Cached {
  readonly did: DID;
  readonly documents = new Map<string, Document>();
  readonly listDocument: Document;
  /** Changed in place, from the moment that a commit is staged. */
  list: ListState = "missing";
  /** A deleted space has one still. */
  parent: DID | undefined;
  /** Set if it has a parent or a child, once that tree is in the cache. */
  tree: Tree | undefined;
  /** No grant here ends before this time. */
  due: number;
  bytes: number;
  /** It was deleted, and the store still has some of its old content. Nobody may use it yet. */
  isPurging: boolean;
  /** Who deleted it, while the lists of its subtree are being removed. */
  deletedBy: Deleter | undefined;
  /** Open sessions, by their actor's key. */
  readonly sessions = new Map<string, Session>();
  /** Refused sessions that are to be told of a grant. */
  readonly refused = new Set<Session>();
  readonly #release: (space: Space) => void;
  readonly #hadChildren: boolean;
  #epoch: string | undefined;
  #sequence = 0;
  /** Rises with each change to a list of its tree. Only the root counts. */
  #listChanges = 0;

  constructor(did: DID, stored: StoredSpace | undefined, release: (space: Space) => void) {
    super();
    this.did = did;
    this.bytes = stored?.bytes ?? 0;
    this.due = stored?.due ?? Infinity;
    this.isPurging = !!stored?.isPurging;
    this.deletedBy = stored?.deletedBy;
    this.#release = release;
    this.#hadChildren = !!stored?.hasChildren;
    const document = this.listDocument = new Document(this, accessListName(did));
    this.documents.set(document.key, document);
    document.changed(stored?.list ?? { version: ABSENT, size: 0 });
    if (!stored?.list) return;
    document.loadText(stored.list.text);
    try {
      const list = JSON.parse(stored.list.text);
      this.list = listStateOf(list);
      if (isChildDID(did)) this.parent = parentOfList(list);
    } catch {
      this.list = "malformed";
      document.loadText("null");
    }
  }

  get footprint(): number {
    return OVERHEAD + Math.max(this.listHeap, this.listDocument.footprint);
  }

  /** About how much heap its list takes, as text and parsed, while it is in no tree. */
  get listHeap(): number {
    return 4 * this.listDocument.size;
  }

  get hasChildren(): boolean {
    const { tree } = this;
    return tree?.isLoaded ? tree.graph.childrenOf(this.did).size > 0 : this.#hadChildren;
  }

  /** Whether all the lists that a level here depends on are in memory. */
  get isReady(): boolean {
    return this.tree ? this.tree.isLoaded : !this.parent && !this.#hadChildren;
  }

  /** It or an ancestor was deleted, and its list, which admits nobody, is yet to be removed. */
  get isBeingDeleted(): boolean {
    return this.deletedBy !== undefined || !!this.tree?.graph.isDeleted(this.did);
  }

  /** Differs after any change to the lists that a level here depends on. */
  get accessVersion(): number {
    return (this.tree?.root ?? this).#listChanges;
  }

  /** The open sessions, and the refused ones. */
  *allSessions(): Iterable<Session> {
    yield* this.sessions.values();
    yield* this.refused;
  }

  /**
   * A version that this space has never had. The epoch is random, so not even a restored backup
   * can come to use a version again.
   */
  nextVersion(token: (bytes: number) => string): Version {
    return `${this.#epoch ??= token(6)}.${++this.#sequence}`;
  }

  /** Changes the list at a cost that does not depend on its length, and returns what takes that back. */
  changeList(patch: Patch): () => void {
    const undo = patch.map(([kind, [key], value]) => {
      if (key === undefined) return this.#replaceList({ ...value as AccessList });
      return this.#setEntry(`${key}`, kind === "set" ? value as Entry : undefined);
    });
    if (patch[0][1].length === 0) undo.push(this.#replaceList(listStateOf(this.list as Json)));
    return () => undo.toReversed().forEach((step) => step());
  }

  /** Sets `deletedBy`, and returns what takes that back. */
  setDeletedBy(by: Deleter | undefined): () => void {
    const before = this.deletedBy;
    this.deletedBy = by;
    this.tree?.graph.setDeleted(this.did, !!by);
    this.#listChanged();
    return () => void this.setDeletedBy(before);
  }

  /** Forgets every document but the list. */
  erase(): void {
    this.isPurging = true;
    for (const document of this.documents.values()) {
      if (document !== this.listDocument) document.removed();
    }
  }

  evict(): void {
    if (!this.tree && this.sessions.size === 0 && this.refused.size === 0) this.release();
  }

  /** Lets the cache forget it, with its tree. */
  release(): void {
    this.#release(this);
  }

  #replaceList(list: ListState): () => void {
    const before = this.list;
    this.list = list;
    if (isChildDID(this.did)) this.parent ??= parentOfList(entriesOf(list));
    this.tree?.graph.setList(this.did, entriesOf(list));
    this.tree?.count(Object.keys(entriesOf(before)), -1);
    this.tree?.count(Object.keys(entriesOf(list)), 1);
    this.#listChanged();
    return () => void this.#replaceList(before);
  }

  #setEntry(key: string, entry: Entry | undefined): () => void {
    const list = this.list as Record<string, Entry>;
    const before: Entry | undefined = list[key];
    if (entry) list[key] = entry;
    else delete list[key];
    this.tree?.graph.entryChanged(this.did, key);
    this.tree?.count([key], Number(!!entry) - Number(!!before));
    this.#listChanged();
    return () => void this.#setEntry(key, before);
  }

  #listChanged(): void {
    (this.tree?.root ?? this).#listChanges++;
  }
}
