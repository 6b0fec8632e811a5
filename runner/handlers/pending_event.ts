import type { Stop } from "../../protocol/async/listeners.ts";
import { type Commit, mayTakeAccess, type PieceEvent } from "../../protocol/document/commit.ts";
import type { DocumentName } from "../../protocol/document/document_name.ts";
import { ConflictError } from "../../protocol/errors/errors.ts";
import type { DID } from "../../protocol/identity/did.ts";
import type { Position } from "../../protocol/optimistic/position.ts";
import type { Anchors } from "../../protocol/transaction/index_tracker.ts";
import {
  type RunMemory,
  type RunResult,
  runSynchronously,
} from "../../protocol/transaction/run.ts";
import type { CellRuntime } from "../cells/cell_runtime.ts";
import { inFrame } from "../cells/frame.ts";
import type { SpaceCopy } from "../documents/runner_storage.ts";
import { type EventMemory, HandlerRun } from "../transaction/handler_run.ts";
import type { KeyedCall } from "./keyed_call.ts";

interface EventOptions<T> {
  readonly space: DID;
  readonly body: () => T;
  /** Its place in a client's call order. It does not see the writes after that. */
  readonly position?: Position;
  /** What the ids of its new pieces and items start with. By default, its first id picks that. */
  readonly seed?: string;
  /** The items that its sender saw, if it is served. */
  readonly anchors?: PieceEvent["anchors"];
  /** Set if it has an idempotency key. */
  readonly keyed?: KeyedCall;
  /** Commits a change to the list of a space that it does not write to. */
  commitElsewhere(space: DID, commit: Commit): Promise<unknown>;
}

/** A run of a handler that had all that it needed. */
export interface FinishedRun<T> {
  readonly result: RunResult<T>;
  /** The space that `commit` is for. */
  readonly space: DID;
  readonly commit: Commit;
  /** Whether it may take access away in any space. */
  readonly revokes: boolean;
  /** The other spaces whose access it changes. */
  readonly others: readonly DID[];
  /** The other spaces in which it read a write that is still pending. */
  readonly unsettled: readonly DID[];
  /** Whether a reader was meant to be able to make its writes, which takes a server that runs it. */
  readonly isForReaders?: boolean;
  /** Starts the next thing that must be done in another space before the commit, if any is left. */
  readonly before?: () => Promise<unknown> | undefined;
}

/** One run of a handler. One that lacked something is dropped, and there is another after `wait`. */
export type Run<T> = FinishedRun<T> | {
  readonly wait: Promise<unknown>;
  /** Whether it waits for this client's own writes, which a trial run need not. */
  readonly isForWrites: boolean;
};

/** A document that an event keeps loaded. */
interface Load {
  readonly replica: SpaceCopy;
  readonly name: DocumentName;
  readonly stop: Stop;
}

/** What lasts through all the runs of one event. */
export class PendingEvent<T> implements EventMemory {
  /** The spaces other than its own that its last run looked at. */
  otherSpaces: readonly DID[] = [];
  /** The spaces that it has made or whose access it has changed, which a failure can't take back. */
  changed: DID[] | undefined;
  readonly #runtime: CellRuntime;
  readonly #options: EventOptions<T>;
  #seed: string | undefined;
  #anchors: Anchors | undefined;
  #hasWaited = false;
  readonly #loads: Load[] = [];
  #seen: Set<string> | undefined;
  /** The loads that the current run has asked for. */
  #asked: Map<string, Promise<void>> | undefined;
  /** The steps in other spaces that have been started. */
  #started: Set<string> | undefined;

  constructor(runtime: CellRuntime, options: EventOptions<T>) {
    this.#runtime = runtime;
    this.#options = options;
    this.#seed = options.seed;
    for (const [key, anchor] of options.anchors ?? []) {
      this.anchors().set(key, { ...anchor, isUntrusted: true });
    }
  }

  /** The documents that it is keeping loaded. */
  get loads(): readonly Omit<Load, "stop">[] {
    return this.#loads;
  }

  get memory(): RunMemory {
    return { seed: this.#seed, anchors: this.#anchors?.size ? [...this.#anchors] : undefined };
  }

  /** A trial run is only to show its writes, and starts nothing but loads. */
  runOnce(isTrial = false): Run<T> {
    const runtime = this.#runtime;
    const { space: own, body, position } = this.#options;
    const run = new HandlerRun(runtime, this, { seed: this.#seed, position, isTrial });
    const frame = { kind: "handler", origin: { runtime, space: own }, run } as const;
    // A trial after a load may run ahead of the calls before it, so its indexes name no items yet.
    const kept = isTrial && this.#hasWaited ? new Map(this.#anchors) : undefined;
    let result = runSynchronously(() => inFrame(frame, body), "A handler");
    if (kept) this.#anchors = kept;
    this.#asked = undefined;
    this.#seed = run.seed;
    if (run.waits.length > 0) {
      this.#hasWaited = true;
      return { wait: Promise.all(run.waits), isForWrites: run.waitsForWrites };
    }

    const served = run.optimistic?.finish(this.#anchors);
    // The server's run may revoke even if this one did not, as it may read another state.
    if (served) return { result, ...served, revokes: true, others: [], unsettled: [] };
    const revokes = run.builders.values().some(mayTakeAccess);
    const changesAccess = (space: DID) => run.builderOf(space).access.length > 0;
    const spaces = [...run.builders.keys()];
    this.otherSpaces = spaces.filter((other) => other !== own);
    const space = run.writtenSpace ?? spaces.findLast(changesAccess) ?? own;
    const others = spaces.filter((other) => other !== space && changesAccess(other));
    const hasSteps = others.length + run.seeds.size > 0;
    // What is known to fail must fail before anything has been changed.
    const denial = hasSteps && "value" in result &&
      [space, ...others].map((did) => runtime.storage.authorizationError(did)).find(Boolean);
    if (denial) result = { thrown: denial };
    const before = hasSteps ? () => this.#nextElsewhere(run, others) : undefined;
    // Only a trial gets here before the space that it names has been made.
    const effects = run.unresolved && isTrial ? { writes: [] } : run.builderOf(space).commit;
    // The levels in the commit's own space are among its reads.
    const levels = spaces.length > 1 && run.levelsInTreeOf(space);
    const commit = levels ? { ...effects, levels } : effects;
    const unsettled = spaces.filter((other) =>
      other !== space && run.builderOf(other).reads.some(([, , pending]) => pending !== undefined)
    );
    const isForReaders = run.isForReaders && space === own && !commit.access;
    return { result, space, commit, revokes, others, unsettled, before, isForReaders };
  }

  /** Loads documents of its own space that a trial has found missing, ahead of its next run. */
  preload(names: readonly DocumentName[]): Promise<unknown> {
    const loads = names.map((name) => this.load(this.#options.space, name));
    this.#asked = undefined;
    return Promise.all(loads);
  }

  release(): void {
    for (const { stop } of this.#loads.splice(0)) stop();
  }

  // What its runs use: see `EventMemory`.

  readonly anchors = (): Anchors => this.#anchors ??= new Map();

  firstTime(key: string): boolean {
    const seen = this.#seen ??= new Set();
    return !seen.has(key) && !!seen.add(key);
  }

  noteChange(space: DID): void {
    if (!this.changed?.includes(space)) (this.changed ??= []).push(space);
  }

  async makeSpace({ seed }: HandlerRun, allocate: () => Promise<DID | void>): Promise<void> {
    const { keyed } = this.#options;
    if (keyed && !await keyed.isUnapplied()) return;
    if (keyed && seed !== undefined) {
      this.#seed = await keyed.sharedSeed(seed);
      // The next run has other ids, and may name another space.
      if (this.#seed !== seed) return;
    }
    const made = await allocate();
    if (made) this.noteChange(made);
  }

  load(space: DID, name: DocumentName): Promise<void> {
    const asked = this.#asked ??= new Map<string, Promise<void>>();
    const key = `${space} ${name}`;
    if (asked.has(key)) return asked.get(key)!;
    const replica = this.#runtime.storage.open(space);
    this.firstTime(key);
    replica.repeatFailedLoads(name);
    const { promise, resolve } = Promise.withResolvers<void>();
    const check = () => {
      const document = replica.find(name)!;
      const isKnown = document.knownBefore(this.#options.position ?? Infinity);
      if (isKnown || document.error || replica.denial || replica.failure) resolve();
    };
    const stopStatus = replica.statusListeners.add(check);
    const stopDocument = replica.observe(name, check);
    this.#loads.push({ replica, name, stop: () => (stopStatus(), stopDocument()) });
    asked.set(key, promise);
    return promise;
  }

  /** New spaces get their roots together. Lists change one at a time, so that a refusal stops the rest. */
  #nextElsewhere(run: HandlerRun, spaces: DID[]): Promise<unknown> | undefined {
    const started = this.#started ??= new Set();
    const seeds = [...run.seeds].filter(([space]) => !started.has(space));
    if (seeds.length > 0) {
      return Promise.all(seeds.map(([space, plant]) => {
        started.add(space);
        return plant().then(() => this.noteChange(space));
      }));
    }
    for (const space of spaces) {
      const { access } = run.builderOf(space);
      const key = JSON.stringify([space, access]);
      if (started.has(key)) continue;
      started.add(key);
      const commit = { writes: [], access, levels: run.levelsInTreeOf(space) };
      const { keyed, commitElsewhere } = this.#options;
      const send = (change: Commit) => commitElsewhere(space, change);
      return (keyed ? keyed.changeAccess(commit, send) : send(commit)).then(
        () => this.noteChange(space),
        (error) => {
          // The next run makes the change again, if it still wants to.
          if (error instanceof ConflictError) started.delete(key);
          throw error;
        },
      );
    }
  }
}
