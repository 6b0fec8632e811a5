import type { AccessChange } from "../../protocol/access/access_list.ts";
import type { DID } from "../../protocol/identity/did.ts";
import type { DocumentName } from "../../protocol/document/document_name.ts";
import type { DocumentView } from "../../protocol/json/draft.ts";
import type { OptimisticDocument } from "../../protocol/optimistic/optimistic_document.ts";
import type { Patch } from "../../protocol/json/patch.ts";
import type { PieceAction } from "../../protocol/pieces/pieces.ts";
import { orderedId } from "../../protocol/query/items.ts";
import { CommitBuilder } from "../../protocol/transaction/commit_builder.ts";
import { copyIn } from "../documents/document_sources.ts";
import { Echo } from "./optimistic_run.ts";
import { misuse } from "../cells/frame.ts";
import { cycleError } from "../graph/graph.ts";
import type { Reader } from "../cells/resolve.ts";
import type { Runtime } from "../runtime.ts";

const BUSY = Symbol();

/** One run of a handler: what it has read and written so far, and what it found missing. */
export class HandlerRun implements Reader {
  /** The principal who sent the event. */
  readonly actor: DID;
  /** If there are any, the run is dropped, and there is another once they have settled. */
  readonly waits: Promise<unknown>[] = [];
  /** What gives its root to each space that `inSpace` made. */
  readonly seeds = new Map<DID, () => Promise<void>>();
  /** Whether it named a space that does not exist yet. */
  unresolved = false;
  /** The one space whose documents it writes, once it has written. */
  writtenSpace: DID | undefined;
  readonly builders = new Map<DID, CommitBuilder>();
  /** Set where the server runs the patterns. */
  readonly echo: Echo | undefined;
  /** It may be dropped without a trace, so it must start nothing. */
  readonly isTrial: boolean;
  /** What the ids that it makes start with. It is picked when the first is made, unless it was given. */
  seed: string | undefined;
  /** Whether no run of the event has come by here with this key before. */
  readonly firstTime: (key: string) => boolean;
  #ids = 0;
  readonly #runtime: Runtime;
  readonly #load: (space: DID, name: DocumentName) => Promise<void>;
  #derived: Map<object, unknown> | undefined;

  constructor(
    runtime: Runtime,
    event: {
      load: (space: DID, name: DocumentName) => Promise<void>;
      firstTime?: (key: string) => boolean;
      seed?: string;
      isTrial?: boolean;
    },
  ) {
    this.#runtime = runtime;
    this.actor = runtime.storage.principal;
    this.#load = event.load;
    this.firstTime = event.firstTime ?? (() => true);
    this.seed = event.seed;
    this.isTrial = event.isTrial ?? false;
    this.echo = runtime.storage.speculates ? new Echo(this) : undefined;
  }

  /** An id for a new piece or item, which sorts after the last, and is the same in every run of the event. */
  newId(): string {
    return (this.seed ??= orderedId(this.#runtime.clock)) + `${this.#ids}`.length + this.#ids++;
  }

  /** What follows belongs to another event, with ids of its own. */
  nextEvent(seed: string | undefined): void {
    this.seed = seed;
    this.#ids = 0;
  }

  /** Runs `code`, which is what `action` does, as a call for the server to make if it runs the patterns. */
  call<T>(space: DID, id: string, action: () => PieceAction, code: () => T): T {
    return this.echo ? this.echo.call(space, id, action, code) as T : code();
  }

  builderOf(space: DID): CommitBuilder {
    let builder = this.builders.get(space);
    if (!builder) {
      this.builders.set(space, builder = new CommitBuilder((name) => this.#copyOf(space, name)));
    }
    return builder;
  }

  view(space: DID, name: DocumentName): DocumentView | undefined {
    return this.builderOf(space).view(name);
  }

  depend(space: DID, name: DocumentName): void {
    this.builderOf(space).dependOn(name);
  }

  write(space: DID, name: DocumentName, patch: Patch): void {
    if (patch.length === 0) return;
    this.echo?.checkWrite();
    if ((this.writtenSpace ??= space) !== space) {
      throw misuse(
        "A handler is one transaction, so it can write to only one space: use two handlers",
      );
    }
    this.builderOf(space).write(name, patch);
    this.#derived = undefined;
  }

  /** A write found no document. If that is for loading, the next run will find it. */
  cannotWrite(space: DID): void {
    const denial = this.#runtime.storage.authorizationError(space);
    if (denial) throw denial;
  }

  changeAccess(space: DID, change: AccessChange): void {
    this.echo?.checkAccessChange();
    this.builderOf(space).access.push(change);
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

  #copyOf(space: DID, name: DocumentName): OptimisticDocument | undefined {
    const replica = this.#runtime.storage.find(space);
    // Unless the event has loaded it itself, the cause of the failure may be over.
    const failedEarlier = replica?.find(name)?.error && this.firstTime(`${space} ${name}`);
    const copy = failedEarlier ? undefined : copyIn(replica, name);
    if (!copy && !replica?.denial) this.waits.push(this.#load(space, name));
    return copy;
  }
}
