// The host's records of what the worker has told it.
import { Listeners } from "../../protocol/async/listeners.ts";
import type { PosternError } from "../../protocol/errors/errors.ts";
import type { DID } from "../../protocol/identity/did.ts";
import type { Json } from "../../protocol/json/json.ts";
import type { Patch } from "../../protocol/json/patch.ts";
import {
  type DocumentEvent,
  type DocumentKeeper,
  LocalDocuments,
} from "../../protocol/optimistic/local_documents.ts";
import { OptimisticDocument } from "../../protocol/optimistic/optimistic_document.ts";
import type { Derivation, Phase, SpaceStatus } from "../../protocol/threads/worker_messages.ts";
import type { Memos } from "./memos.ts";

/** Something that the worker is keeping current for the host. */
export abstract class Entry {
  readonly space: MirrorSpace;
  /** Its key in the space's `entries`. */
  readonly key: string;
  readonly listeners = new Listeners();
  /** Those that derive another entry's value from it. Unlike its listeners, they hear of a change at once. */
  followers: Listeners | undefined;
  /** Told when the mirror lets it go. */
  dropped: Listeners | undefined;
  /** The number of its watch. */
  watch = 0;
  /** Subscriptions and waits. With none it is idle, and may be let go. */
  holds = 0;
  error: PosternError | undefined;
  /** Whether it is in the list of those whose listeners are yet to be told. */
  dirty = false;
  /** What handles have made of it, such as their last states. It is kept here so that a purge reaches it. */
  memos: Memos | undefined;

  constructor(space: MirrorSpace, key: string) {
    this.space = space;
    this.key = key;
  }

  /** Whether a handle has more to show than that it is loading. */
  abstract get isLoaded(): boolean;

  /** Forgets all that came from the worker. */
  abstract clear(): void;
}

/** A document in the mirror. It has an entry while it is watched, and otherwise only pending writes. */
export class MirrorDocument extends OptimisticDocument {
  entry: DocumentEntry | undefined;
}

const WEIGH_EVERY = 16;

export class DocumentEntry extends Entry {
  readonly copy: MirrorDocument;
  /** It rises whenever the value, or a query's page, may have changed. */
  revision = 0;
  /** Whether a change to it copies a large object or array. */
  isLarge = false;
  /** The patches of its latest revisions, until its listeners have been told. */
  #patches: Patch[] | undefined;
  #readings = 0;

  constructor(space: MirrorSpace, copy: MirrorDocument) {
    super(space, copy.name);
    this.copy = copy;
    copy.entry = this;
  }

  get isLoaded(): boolean {
    return this.copy.known;
  }

  /** Weighing a document costs about as much as copying it, so a small one is weighed only now and then. */
  mayBeLarge(): boolean {
    return this.isLarge || ++this.#readings % WEIGH_EVERY === 0;
  }

  /** The patches that have changed the value since `revision`, if that is all that happened to it. */
  patchesSince(revision: number): Patch[] | undefined {
    const count = this.revision - revision;
    return count <= (this.#patches?.length ?? 0) ? this.#patches?.slice(-count) : undefined;
  }

  note(event: DocumentEvent): void {
    if (event.kind === "acknowledged") return;
    this.revision++;
    const isOnTop = event.kind === "written" || (event.kind === "changed" && !this.copy.pending);
    if (isOnTop && this.holds > 0) (this.#patches ??= []).push(event.patch);
    else this.forgetPatches();
  }

  forgetPatches(): void {
    this.#patches = undefined;
  }

  clear(): void {
    this.memos = this.error = undefined;
    if (this.copy.version !== undefined) this.space.documents.unload(this.copy);
  }
}

export class DerivedEntry extends Entry {
  readonly what: Derivation;
  value: Json | undefined;
  phase: Phase = "loading";

  constructor(space: MirrorSpace, what: Derivation) {
    super(space, derivationKey(what));
    this.what = what;
  }

  get isLoaded(): boolean {
    return this.phase === "ready" || this.phase === "absent";
  }

  clear(): void {
    this.value = this.error = this.memos = undefined;
    this.phase = "loading";
  }
}

/** No document's name starts with a bracket, so this can't be one. */
export function derivationKey(what: Derivation): string {
  return JSON.stringify(what);
}

export class MirrorSpace {
  readonly id: number;
  readonly did: DID;
  /** By document name or derivation. */
  readonly entries = new Map<string, Entry>();
  readonly documents: LocalDocuments<MirrorDocument>;
  status: SpaceStatus = "stale";
  /** Set while the status is `denied` or `failed`. */
  error: PosternError | undefined;
  /** The writes and requests that are under way. */
  holds = 0;
  /** The window of a query that the worker sent last. The next comes as a patch on it. */
  lastWindow: Json | undefined;

  constructor(id: number, did: DID, keeper: DocumentKeeper<MirrorDocument>) {
    this.id = id;
    this.did = did;
    this.documents = new LocalDocuments(keeper);
  }

  get used(): boolean {
    return this.holds > 0 || this.entries.size > 0;
  }
}
