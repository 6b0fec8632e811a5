import type { Backoff } from "../../protocol/async/backoff.ts";
import type { Timer } from "../../protocol/async/clock.ts";
import { Listeners, type Stop } from "../../protocol/async/listeners.ts";
import { type Commit, UNMATCHED } from "../../protocol/document/commit.ts";
import type { DocumentName } from "../../protocol/document/document_name.ts";
import type { Json } from "../../protocol/json/json.ts";
import type { DID } from "../../protocol/identity/did.ts";
import {
  ClosedError,
  isDenial,
  type PosternError,
  ProtocolError,
} from "../../protocol/errors/errors.ts";
import type { Flags } from "../../protocol/wire/flags.ts";
import type { Credential } from "../../protocol/identity/login.ts";
import type { OutcomeMessage, WatchMessage } from "../../protocol/wire/server_messages.ts";
import { CommitQueue, type Outcome } from "./commit_queue.ts";
import { PresenceSender } from "./presence_sender.ts";
import type { SessionConsumer, SessionHost, Watcher } from "./session_host.ts";

type Update = OutcomeMessage | WatchMessage;

/**
 * An open that has been sent. A reopen's updates are held back, and applied together once all have
 * arrived. A first open has no old copies and no replays, so it is live from its first document on.
 */
export interface Opening {
  readonly state: "opening";
  readonly session: SpaceSession;
  readonly isFirst: boolean;
  /** Whether its updates are applied as they come. */
  isLive: boolean;
  updates: Update[] | undefined;
  /**
   * Whether an admission notice came during the open, in which case a refusal may be older than the
   * grant.
   */
  noticed: boolean;
}

type State =
  | { readonly state: "queued" | "open" }
  | Opening
  /** Refused for a temporary reason. The session keeps its commits and its waiters. */
  | { readonly state: "held"; readonly retry: Timer }
  | { readonly state: "ended" | "closed"; readonly error: PosternError };

const QUEUED: State = { state: "queued" };
const OPEN: State = { state: "open" };

export interface SessionOptions {
  readonly space: DID;
  readonly signer: Credential;
  readonly consumer: SessionConsumer;
}

/** One principal's use of one space, which lasts across connections until it is refused or closed. */
export class SpaceSession {
  readonly handle: number;
  readonly space: DID;
  readonly signer: Credential;
  /** The error that ended the session. It stays set until a reopen succeeds. */
  termination: PosternError | undefined;
  /**
   * The temporary refusal that is holding the session. It stays set until a reopen gets a verdict.
   */
  held: PosternError | undefined;
  /** The number of the batch in which its latest open was sent. */
  batch = 0;
  /** How many updates it has passed on. */
  updates = 0;
  /** When it passed on the last. */
  updatedAt: number | undefined;
  readonly #host: SessionHost;
  readonly #consumer: SessionConsumer;
  readonly #commits: CommitQueue;
  readonly #watches = new Map<number, Watcher>();
  /** The watches whose watchers are `isAwaited`. */
  readonly #awaited = new Map<number, PromiseWithResolvers<void>>();
  /** Made at the first value, which most sessions never have. */
  #presence: PresenceSender | undefined;
  readonly #terminations = new Listeners<[PosternError]>();
  #state = QUEUED;
  #hasBeenOpen = false;
  #wasReset = false;
  #backoff: Backoff | undefined;
  #nextVerdict: PromiseWithResolvers<PosternError | undefined> | undefined;
  #turn: PromiseWithResolvers<void> | undefined;

  constructor(host: SessionHost, options: SessionOptions & { handle: number; lastCommit: number }) {
    this.#host = host;
    this.handle = options.handle;
    this.space = options.space;
    this.signer = options.signer;
    this.#consumer = options.consumer;
    this.#commits = new CommitQueue(options.handle, options.lastCommit);
  }

  get state(): State["state"] {
    return this.#state.state;
  }

  /** Whether the server has admitted the session, and its updates are applied as they come. */
  get isLive(): boolean {
    return this.#state === OPEN || (this.#state.state === "opening" && this.#state.isLive);
  }

  get pendingCommits(): number {
    return this.#commits.size;
  }

  /** The number that the next commit will have. */
  get nextCommit(): number {
    return this.#commits.next;
  }

  /** Whether its open has been sent on the current connection, and has not been refused. */
  get isOnWire(): boolean {
    return this.#state === OPEN || this.#state.state === "opening";
  }

  /** Calls `listener` with the error that ends the session, at once if it has ended already. */
  subscribeTermination(listener: (error: PosternError) => void): Stop {
    const stop = this.#terminations.add(listener);
    if (this.termination) listener(this.termination);
    return stop;
  }

  /** Keeps a document current, under this open and every later one. Returns the watch's number. */
  watch(watcher: Watcher): number {
    const id = this.#host.addWatch(this);
    this.#watches.set(id, watcher);
    if (this.isOnWire) this.#sendWatch(id, watcher);
    return id;
  }

  unwatch(id: number): void {
    if (!this.#watches.delete(id)) return;
    this.#host.removeWatch(id);
    this.#noteAwaited(id);
    if (this.isOnWire) this.#host.outgoing.unwatch(id);
  }

  /** Sets or clears the value in a room. `watch` is the number of that room's watch, if it has one. */
  setPresence(name: DocumentName, value: Json | undefined, watch: number | undefined): void {
    this.#presence ??= new PresenceSender({
      send: (watch, value) => {
        if (!this.isOnWire || !this.#watches.has(watch)) return false;
        this.#host.outgoing.presence(this.handle, watch, value);
        return true;
      },
      confirm: () => this.#host.barrier(this.space),
    });
    this.#presence.set(name, value, watch);
  }

  /**
   * Sends a commit. Calls `settle` once: immediately if the session has ended, and otherwise in
   * commit order.
   */
  commit(commit: Commit, settle: (outcome: Outcome) => void): void {
    this.#host.countCommit();
    this.#commits.add(commit, settle);
    if ("error" in this.#state) this.#commits.failAll(this.#state.error);
    else if (this.isOnWire) this.#commits.send(this.#host.retentionPeriod, this.#host.outgoing);
  }

  /**
   * Resolves when the server has granted this session the write turn, or when the session is no
   * longer live.
   */
  takeTurn(): Promise<void> {
    if (!this.isLive) return Promise.resolve();
    if (!this.#turn) this.#host.outgoing.add({ type: "turn.take", session: this.handle });
    return (this.#turn ??= Promise.withResolvers()).promise;
  }

  releaseTurn(): void {
    if (this.isLive) this.#host.outgoing.add({ type: "turn.release", session: this.handle });
  }

  /** The error that has ended the session, or `undefined` once it is open. */
  verdict(): Promise<PosternError | undefined> {
    if (this.#state === OPEN) return Promise.resolve(undefined);
    if ("error" in this.#state) return Promise.resolve(this.#state.error);
    return (this.#nextVerdict ??= Promise.withResolvers()).promise;
  }

  /** As `verdict`, once the server has also answered everything that was asked so far. */
  synced(): Promise<PosternError | undefined> {
    const verdict = this.isOnWire
      ? this.#host.barrier(this.space).then(() => this.verdict())
      : this.verdict();
    return verdict.then((error) => error ?? this.lateValues()?.then(() => this.verdict()));
  }

  /** Resolves when the values that are awaited now have come, or never will. `undefined` if none is. */
  lateValues(): Promise<unknown> | undefined {
    if (this.#awaited.size === 0) return undefined;
    return Promise.all(Array.from(this.#awaited.values(), ({ promise }) => promise));
  }

  /**
   * Gets a verdict on admission that the server decides after this call. It reopens the session at
   * most once.
   */
  async retry(): Promise<PosternError | undefined> {
    // A verdict or a revoke that is already on its way may be older than the caller's news.
    if (this.isOnWire && !await this.synced()) return undefined;
    this.reopen();
    return await this.verdict();
  }

  /** Reopens a session that has ended. */
  reopen(): void {
    if (this.#state.state !== "ended") return;
    this.#host.enableKey(this.signer);
    this.#queue();
  }

  close(error: PosternError = new ClosedError("The session was closed")): void {
    if (this.#state.state === "closed") return;
    this.#commits.interrupt();
    for (const id of this.#watches.keys()) this.#host.removeWatch(id);
    this.#watches.clear();
    this.#finish({ state: "closed", error });
    this.#host.remove(this);
  }

  // The methods below are called by `MemoryClient`.

  /** Sends the open, the holdings and the unanswered commits. */
  beginOpen(server: Flags, batch: number): Opening | undefined {
    if (this.#state !== QUEUED || this.#host.putsOff(this)) return undefined;
    const consumer = this.#consumer;
    if (consumer.mayOpen?.() === false) return undefined;
    if (consumer.holding && this.#hasBeenOpen && !server.sessionHoldings) {
      const message = "The server can't take the versions that a reopened session holds";
      return void this.end(new ProtocolError(message, { code: "sessionHoldings" }));
    }
    const { outgoing, retentionPeriod } = this.#host;
    const isFirst = this.batch === 0;
    this.batch = batch;
    outgoing.open(this.signer.did, [this.handle, this.space]);
    for (const [id, watcher] of this.#watches) this.#sendWatch(id, watcher);
    this.#commits.send(retentionPeriod, outgoing);
    return this.#state = {
      state: "opening",
      session: this,
      isFirst,
      isLive: false,
      updates: undefined,
      noticed: false,
    };
  }

  /** The server has answered everything that was sent with `opening`, and did not refuse it. */
  caughtUp(opening: Opening): void {
    if (this.#state !== opening) return;
    this.#admitted(opening);
    this.#enter(OPEN);
    this.#announce(undefined);
    if (!opening.isLive) this.#consumer.liveChanged?.(true);
    if (this.#wasReset) this.#consumer.reset?.();
    this.#wasReset = false;
  }

  receive(update: Update): void {
    if (this.isLive) return this.#apply(update);
    const state = this.#state;
    if (state.state !== "opening") return;
    (state.updates ??= []).push(update);
    // Only an admitted session is sent a document.
    if (!state.isFirst || this.#consumer.opensWhole || update.type !== "watch/document") {
      return;
    }
    this.#admitted(state);
    state.isLive = true;
    this.#consumer.liveChanged?.(true);
  }

  turnGranted(): void {
    this.#turn?.resolve();
    this.#turn = undefined;
  }

  /** The server says that the access list would now admit this session's principal. */
  admissible(): void {
    if (this.#state.state === "opening") this.#state.noticed = true;
    else if (this.#state.state === "ended" && isDenial(this.termination)) {
      this.reopen();
      this.#consumer.askingAgain?.();
    }
  }

  /** The server says that the reason for holding the session has passed. */
  available(): void {
    this.#backoff = undefined;
    if (this.#state.state === "held") this.#queue();
  }

  /**
   * The store was restored from a backup. Commits made for the earlier state must not apply to the
   * restored state.
   */
  reset(error: PosternError): void {
    this.#wasReset = true;
    this.#failCommits(error);
  }

  disconnected(): void {
    if (!this.isOnWire && this.#state.state !== "held") return;
    this.#commits.interrupt();
    this.#queue();
  }

  hold(error: PosternError): void {
    if (!this.isOnWire) return;
    this.#commits.interrupt();
    const retry = (this.#backoff ??= this.#host.newBackoff()).schedule(() => this.#queue());
    this.#enter({ state: "held", retry });
    this.held = error;
    this.#host.heldChanged(this);
  }

  /** The server has not admitted the session. */
  refused(error: PosternError): void {
    const state = this.#state;
    if (state.state === "opening" && !state.isLive && !state.updates) this.#commits.withdraw();
    this.revoked(error);
  }

  /** The server has ended the open, after answering every commit that it had accepted. */
  revoked(error: PosternError): void {
    const was = this.#state;
    if (!this.isOnWire) return;
    if (was.state === "opening") {
      // The space's documents are being withheld or purged, so the outcomes are passed on without
      // versions.
      for (const update of was.updates ?? []) {
        if (update.type === "commit/failed") this.#commits.answer(update);
        if (update.type === "commit/applied") {
          this.#commits.answer({ ...update, version: undefined });
        }
      }
    }
    this.#terminate(error);
    if (was.state === "opening" && was.noticed) this.admissible();
  }

  /** Ends the session for a reason that says nothing of the commits in flight. */
  end(error: PosternError): void {
    if ("error" in this.#state) return;
    this.#commits.interrupt();
    this.#terminate(error);
  }

  #sendWatch(id: number, watcher: Watcher): void {
    const held = this.#consumer.holding?.(watcher);
    this.#host.outgoing.watch(
      held === undefined ? [id, this.handle, watcher.name] : [id, this.handle, watcher.name, held],
      this.#consumer.parts?.(watcher),
    );
    const value = this.#presence?.takeFor(watcher.name);
    if (value !== undefined) this.#host.outgoing.presence(this.handle, id, value);
    this.#noteAwaited(id);
  }

  #noteAwaited(id: number): void {
    const awaited = this.#awaited.get(id);
    if (this.#watches.get(id)?.isAwaited && !("error" in this.#state)) {
      if (!awaited) this.#awaited.set(id, Promise.withResolvers());
    } else if (this.#awaited.delete(id)) awaited!.resolve();
  }

  #failCommits(error: PosternError): void {
    this.#commits.failAll(error);
    this.#consumer.commitsFailed?.(error);
  }

  #admitted(opening: Opening): void {
    // A view that is late must be known as that before the verdicts of the writes that it will lack.
    const { marks = [], others = [] } = Object.groupBy(
      opening.updates ?? [],
      (update) =>
        update.type === "watch/change" && update.version === UNMATCHED ? "marks" : "others",
    );
    for (const update of marks.concat(others)) this.#apply(update);
    opening.updates = undefined;
    this.#hasBeenOpen = true;
    this.termination = undefined;
  }

  #apply(update: Update): void {
    this.updates++;
    this.updatedAt = this.#host.heardAt;
    if (!("watch" in update)) return this.#commits.answer(update);
    this.#watches.get(update.watch)?.receive(update);
    this.#noteAwaited(update.watch);
  }

  #queue(): void {
    this.#enter(QUEUED);
    this.#host.enqueue(this);
  }

  #terminate(error: PosternError): void {
    this.termination = error;
    this.#finish({ state: "ended", error });
    this.#terminations.emit(error);
  }

  #finish(state: State & { error: PosternError }): void {
    this.#enter(state);
    this.#announce(state.error);
    for (const id of this.#awaited.keys()) this.#noteAwaited(id);
    this.#failCommits(state.error);
  }

  #announce(verdict: PosternError | undefined): void {
    this.#nextVerdict?.resolve(verdict);
    this.#nextVerdict = this.#backoff = undefined;
    if (!this.held) return;
    this.held = undefined;
    this.#host.heldChanged(this);
  }

  #enter(state: State): void {
    const wasLive = this.isLive;
    if (this.#state.state === "held") this.#state.retry.cancel();
    this.#state = state;
    if (!wasLive || this.isLive) return;
    this.turnGranted();
    this.#consumer.liveChanged?.(false);
  }
}
