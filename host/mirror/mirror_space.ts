// The host's records of what the worker has told it.
import { Listeners } from "../../protocol/async/listeners.ts";
import type { DID } from "../../protocol/identity/did.ts";
import type { DocumentName } from "../../protocol/document/document_name.ts";
import type { PosternError } from "../../protocol/errors/errors.ts";
import { Fifo } from "../../protocol/util/fifo.ts";
import type { Json } from "../../protocol/json/json.ts";
import { OptimisticDocument } from "../../protocol/optimistic/optimistic_document.ts";
import { OpenQueries } from "../../protocol/query/open_queries.ts";
import type { Derivation, Phase, SpaceStatus } from "../../protocol/threads/worker_messages.ts";

/** Something that the worker can be asked to keep current. */
abstract class Followed {
  readonly space: MirrorSpace;
  /** Its key in the space's `entries`. */
  readonly key: string;
  readonly listeners = new Listeners();
  /** The number of its watch, while the worker keeps it current. */
  watch: number | undefined;
  /** Subscriptions and waits. With none it is idle, and may be let go. */
  holds = 0;
  error: PosternError | undefined;
  /** Whether it is in the list of those whose listeners are yet to be told. */
  dirty = false;

  constructor(space: MirrorSpace, key: string) {
    this.space = space;
    this.key = key;
  }

  /** Forgets all that came from the worker. */
  abstract clear(): void;
}

export class DocumentEntry extends Followed {
  readonly copy: OptimisticDocument;
  /** A layer over `copy` for writes that have not been sent, so that transactions don't see them. */
  waiting: OptimisticDocument | undefined;
  /** Each handle's last state. It is kept here so that a purge reaches it. */
  views: WeakMap<object, unknown> | undefined;
  /** For a query, it rises when this client's unanswered writes to its collection change. */
  revision = 0;

  constructor(space: MirrorSpace, name: DocumentName) {
    super(space, name);
    this.copy = new OptimisticDocument(name);
  }

  /** The copy as handles show it: with the writes that are waiting for their place in the order. */
  get shown(): OptimisticDocument {
    const { copy, waiting } = this;
    if (!waiting) return copy;
    if (!copy.known) waiting.unload();
    else if (waiting.version === undefined || waiting.confirmed !== copy.value) {
      waiting.load("", copy.value);
    }
    return waiting;
  }

  clear(): void {
    this.copy.unload();
    this.waiting?.unload();
    this.views = this.error = undefined;
  }
}

export class DerivedEntry extends Followed {
  readonly what: Derivation;
  value: Json | undefined;
  phase: Phase = "loading";
  /** An output's last state. */
  state: object | undefined;

  constructor(space: MirrorSpace, what: Derivation) {
    super(space, derivationKey(what));
    this.what = what;
  }

  clear(): void {
    this.value = this.error = this.state = undefined;
    this.phase = "loading";
  }
}

/** A document's name has a colon before any space, so this can't be one. */
export function derivationKey(what: Derivation): string {
  return what.length === 3 ? `${what[0]} ${what[1].length} ${what[1]}${what[2]}` : what.join(" ");
}

export type Entry = DocumentEntry | DerivedEntry;

export interface PendingCommit {
  readonly entries: readonly DocumentEntry[];
  settle(error: PosternError | undefined): void;
}

export class MirrorSpace {
  readonly id: number;
  readonly did: DID;
  /** By document name or derivation. */
  readonly entries = new Map<string, Entry>();
  readonly commits = new Fifo<PendingCommit>();
  readonly queries = new OpenQueries<DocumentEntry>();
  status: SpaceStatus = "stale";
  /** Set while the status is `denied` or `failed`. */
  error: PosternError | undefined;
  /** How many commits have been sent to the worker. */
  sent = 0;
  /** Requests and transactions that are under way. */
  holds = 0;

  constructor(id: number, did: DID) {
    this.id = id;
    this.did = did;
  }

  get used(): boolean {
    return this.holds > 0 || this.entries.size > 0 || this.commits.size > 0;
  }
}
