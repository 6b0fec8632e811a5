import type { Access, AccessChange, Level } from "../../protocol/access/access_list.ts";
import type { Clock } from "../../protocol/async/clock.ts";
import type { LevelRead } from "../../protocol/document/commit.ts";
import type { DID } from "../../protocol/identity/did.ts";
import { rootOf } from "../../protocol/identity/space_did.ts";
import type { DocumentName } from "../../protocol/document/document_name.ts";
import type { DocumentView } from "../../protocol/json/draft.ts";
import type { Path } from "../../protocol/json/json.ts";
import type { Patch } from "../../protocol/json/patch.ts";
import type { DocumentCopy } from "../../protocol/optimistic/optimistic_document.ts";
import type { Position } from "../../protocol/optimistic/position.ts";
import type { PieceAction } from "../../protocol/pieces/pieces.ts";
import { orderedId } from "../../protocol/query/items.ts";
import type { Versioning } from "../../protocol/schema/schema_version.ts";
import { CommitBuilder } from "../../protocol/transaction/commit_builder.ts";
import type { Anchors, PathUse } from "../../protocol/transaction/index_tracker.ts";
import { copyIn } from "../documents/document_sources.ts";
import type { Reader } from "../documents/reader.ts";
import type { RunnerStorage } from "../documents/runner_storage.ts";
import { cycleError } from "../graph/graph.ts";
import { OptimisticRun } from "./optimistic_run.ts";
import { misuse } from "./pattern_errors.ts";

/** What the runs of one event share. */
export interface EventMemory {
  /** Starts loading a document, and keeps it until the event ends. */
  load(space: DID, name: DocumentName): Promise<void>;
  /** Returns `true` only the first time that any run of the event calls it with `key`. */
  firstTime(key: string): boolean;
  /**
   * Makes a space that `run` has named, unless the next run may not want it. The space lasts even if
   * the event's own commit fails. `allocate` returns it, unless someone else made theirs first.
   */
  makeSpace(run: HandlerRun, allocate: () => Promise<DID | void>): Promise<void>;
  anchors(): Anchors;
}

/** Holds the server's run of an event to its sender's rights. Each method throws to refuse. */
export interface RunGuard {
  /** A handler of a piece in `space` is about to run. `levelThere` reads the sender's level. */
  enterHandler(space: DID, needs: Level | undefined, levelThere: () => Access | undefined): void;
  /** A document is about to be written, by its name or through a link. */
  write(space: DID, name: DocumentName, isLinked?: boolean): void;
}

const SETTLED = Promise.resolve();

/**
 * The memory of a trial that leaves no trace on its events. `lacks` hears of each document that the
 * trial finds missing, and with no `name` of anything else that only a real run can do.
 */
export function trialMemory(lacks: (space?: DID, name?: DocumentName) => void): EventMemory {
  return {
    load: (space, name) => (lacks(space, name), SETTLED),
    makeSpace: () => (lacks(), SETTLED),
    firstTime: () => (lacks(), false),
    anchors: () => new Map(),
  };
}

interface RunOptions {
  readonly seed?: string;
  readonly position?: Position;
  readonly isTrial?: boolean;
}

const BUSY = Symbol();

/** The most documents that a run loads only because it has made cells for them. */
const MAX_EXPECTED = 64;

/** One run of a handler: what it has read and written so far, and what it found missing. */
export class HandlerRun implements Reader {
  /** The principal who sent the event. */
  readonly actor: DID;
  /**
   * What the run is waiting for. If there is anything, the run is dropped, and repeated once all
   * have settled.
   */
  readonly waits: Promise<unknown>[] = [];
  /** Whether one of `waits` is for this client's pending writes to land. */
  waitsForWrites = false;
  /** For each space that `inSpace` made, the function that creates its root piece. */
  readonly seeds: Map<DID, () => Promise<void>> = new Map();
  /** Whether the run named a space that does not exist yet. */
  unresolved = false;
  /** The one space whose documents the run writes, set at its first write. */
  writtenSpace: DID | undefined;
  readonly builders: Map<DID, CommitBuilder> = new Map();
  /** Set where the server runs the patterns. */
  readonly optimistic: OptimisticRun | undefined;
  /** Set on the server. */
  guard: RunGuard | undefined;
  /** Whether a client that runs the patterns itself has called a handler with `needs: "READ"`. */
  isForReaders = false;
  /** Whether the run may be dropped without a trace, and so must start no other work. */
  readonly isTrial: boolean;
  /**
   * The prefix of the ids that the run makes. Unless it was given, it is picked when the first id
   * is made.
   */
  seed: string | undefined;
  readonly event: EventMemory;
  /** Its place in a client's call order. */
  readonly position: Position | undefined;
  #ids = 0;
  readonly #storage: RunnerStorage;
  readonly #clock: Clock;
  #levels: Map<string, LevelRead> | undefined;
  #derived: Map<object, unknown> | undefined;
  readonly #expected: { readonly space: DID; readonly name: DocumentName }[] = [];

  constructor(
    { storage, clock }: { storage: RunnerStorage; clock: Clock },
    event: EventMemory,
    { seed, position, isTrial = false }: RunOptions,
  ) {
    this.#storage = storage;
    this.#clock = clock;
    this.position = position;
    this.actor = storage.principal;
    this.event = event;
    this.seed = seed;
    this.isTrial = isTrial;
    this.optimistic = storage.speculates ? new OptimisticRun(this) : undefined;
  }

  /** Whether the run is a client's that only shows its writes, and decides nothing. */
  get isOnlyShown(): boolean {
    return !!this.optimistic || (this.isTrial && !this.#storage.serves);
  }

  /** The size of a blob that this client's device has yet to upload. */
  pendingBlobSize(space: DID, hash: string): number | undefined {
    return this.#storage.keeper?.pendingBlobSize(space, hash);
  }

  /** An id for a new piece or item, which sorts after the last, and is the same in every run of the event. */
  newId(): string {
    return (this.seed ??= orderedId(this.#clock)) + `${this.#ids}`.length + this.#ids++;
  }

  /** Starts another event within this run, with ids of its own. */
  nextEvent(seed: string | undefined): void {
    this.seed = seed;
    this.#ids = 0;
    this.#expected.length = 0;
  }

  /** Notes a document that the run is likely to read. If the run has to wait, that one loads meanwhile. */
  expect(address: { readonly space: DID; readonly name: DocumentName }): void {
    if (this.#expected.length < MAX_EXPECTED) this.#expected.push(address);
  }

  /**
   * Runs `code`, which performs `action`. Where the server runs the patterns, also records the call
   * to send.
   */
  call<T>(space: DID, id: string, action: () => PieceAction, code: () => T): T {
    return this.optimistic ? this.optimistic.call(space, id, action, code) as T : code();
  }

  builderOf(space: DID): CommitBuilder {
    let builder = this.builders.get(space);
    if (!builder) {
      this.builders.set(
        space,
        builder = new CommitBuilder((name) => this.#copyOf(space, name), this.event.anchors),
      );
    }
    return builder;
  }

  view(space: DID, name: DocumentName): DocumentView | undefined {
    return this.builderOf(space).view(name);
  }

  depend(space: DID, name: DocumentName): void {
    this.builderOf(space).dependOn(name);
  }

  follow(space: DID, name: DocumentName, path: Path, use: PathUse, versioning?: Versioning): Path {
    return this.builderOf(space).follow(name, path, use, versioning);
  }

  write(space: DID, name: DocumentName, patch: Patch, versioning?: Versioning): void {
    if (patch.length === 0) return;
    this.optimistic?.checkWrite();
    this.guard?.write(space, name);
    if ((this.writtenSpace ??= space) !== space) {
      throw misuse(
        "A handler is one transaction, so it can write to only one space: use two handlers",
      );
    }
    this.builderOf(space).write(name, patch, versioning);
    this.#derived = undefined;
  }

  /**
   * Called when a write finds no document. Throws if the space is denied. Otherwise the document is
   * loading, and the next run will find it.
   */
  cannotWrite(space: DID): void {
    const denial = this.#storage.authorizationError(space);
    if (denial) throw denial;
  }

  changeAccess(space: DID, change: AccessChange): void {
    this.optimistic?.checkAccessChange();
    this.builderOf(space).access.push(change);
  }

  /** Notes a level that the run has read, if it is the server's run. */
  noteLevel(read: LevelRead): void {
    if (this.#storage.serves) (this.#levels ??= new Map()).set(read.join(" "), read);
  }

  /** The noted levels in the tree of `space`, which a commit there can depend on. */
  levelsInTreeOf(space: DID): LevelRead[] | undefined {
    const levels = this.#levels?.values().filter(([other]) => rootOf(other) === rootOf(space))
      .toArray();
    return levels?.length ? levels : undefined;
  }

  /** A computation's value as this run sees the documents. It is kept until the next write. */
  derive<T>(computation: object, compute: () => T): T {
    const derived = this.#derived ??= new Map();
    if (derived.get(computation) === BUSY) throw cycleError();
    if (derived.has(computation)) return derived.get(computation) as T;
    derived.set(computation, BUSY);
    try {
      return derived.set(computation, compute()).get(computation) as T;
    } catch (error) {
      derived.delete(computation);
      throw error;
    }
  }

  #copyOf(space: DID, name: DocumentName): DocumentCopy | undefined {
    const replica = this.#storage.find(space);
    const document = replica?.find(name);
    // A load that failed before this event may succeed now, so each event tries the load once
    // itself.
    const failedEarlier = document?.error && this.event.firstTime(`${space} ${name}`);
    const copy = failedEarlier ? undefined : copyIn(replica, name, this.position);
    // Only a watch brings a borrowed copy up to date.
    if (replica?.denial || (copy && (!document!.borrowed || document!.observed))) return copy;
    const loading = this.event.load(space, name);
    // An open query may hold the document, in which case the load has borrowed it already.
    const borrowed = copyIn(this.#storage.find(space), name, this.position);
    if (borrowed) return borrowed;
    this.waits.push(loading);
    for (const { space, name } of this.#expected.splice(0)) {
      if (!this.#storage.find(space)?.find(name)?.known) this.event.load(space, name);
    }
  }
}
