import type { Stop } from "../../protocol/async/listeners.ts";
import type { DocumentName } from "../../protocol/document/document_name.ts";
import type { DID } from "../../protocol/identity/did.ts";
import type { Position } from "../../protocol/optimistic/position.ts";
import type { UnrunWrite } from "../../protocol/threads/device_state.ts";
import type { RunReport } from "../../protocol/threads/worker_messages.ts";
import type { Anchors } from "../../protocol/transaction/index_tracker.ts";
import { commitOf, type RunResult } from "../../protocol/transaction/run.ts";
import type { WorkerBridge } from "../bridge/worker_bridge.ts";
import type { DocumentEntry, MirrorSpace } from "../mirror/entries.ts";
import type { Mirror } from "../mirror/mirror.ts";
import type { Notifier } from "../mirror/notifier.ts";
import type { HostWrite, PendingWrites } from "./pending_writes.ts";
import { TransactionRun } from "./transaction_run.ts";
import type { Ending } from "./writes.ts";

/** The parts of a client that a transaction uses. */
interface Client {
  readonly bridge: WorkerBridge;
  readonly device: { readonly isKeeping: boolean };
  readonly mirror: Mirror;
  readonly notifier: Notifier;
  readonly pending: PendingWrites;
}

interface TransactionOptions<T> {
  readonly body: (run: TransactionRun) => T;
  readonly ending: Ending<T>;
  /** Once it has fired, there is no further run. */
  readonly signal?: AbortSignal;
  /** What a device keeps of it while its first run waits for documents. By default, only that it was called. */
  readonly unrun?: () => UnrunWrite;
}

/** Starts a transaction. Its first run happens before this returns. */
export function transact<T>(client: Client, space: DID, options: TransactionOptions<T>): void {
  new PendingTransaction(client, space, options).run();
}

/**
 * A transaction on the host. Each run sees the writes that were called before it, shows at once, and
 * is reported to the worker, which asks for another if what it read no longer holds.
 */
class PendingTransaction<T> implements HostWrite<void> {
  readonly space: MirrorSpace;
  isUnsent = true;
  readonly #client: Client;
  readonly #options: TransactionOptions<T>;
  readonly #position: Position;
  readonly #holds = new Map<DocumentEntry, Stop>();
  #anchors: Anchors | undefined;
  #unseen: Set<DocumentName> | undefined;
  #result: RunResult<T> | undefined;
  #isInQueue = false;
  #stopWaiting: Stop | undefined;

  constructor(client: Client, space: DID, options: TransactionOptions<T>) {
    this.#client = client;
    this.#options = options;
    this.space = client.mirror.holdSpace(space);
    this.#position = client.pending.add(this);
  }

  run(): void {
    const { body, signal } = this.#options;
    this.isUnsent = true;
    if (signal?.aborted) return this.#finish({ thrown: signal.reason });
    const run = new TransactionRun({
      space: this.space.did,
      position: this.#position,
      load: this.#load,
      anchors: () => this.#anchors ??= new Map(),
      unseen: this.#unseen,
    });
    const result = run.perform(body);
    if (run.missing) return this.#waitFor(run.missing);
    const made = run.builder.commit;
    const commit = commitOf(result, made);
    const refusal = this.#client.mirror.refusalOf(this.space.did);
    if (refusal && commit) return this.#finish({ thrown: refusal });
    if (!commit && (refusal || !made.reads)) return this.#finish(result);
    this.#result = result;
    this.isUnsent = !commit;
    const { batches } = this.#client.bridge;
    this.space.documents.show(this.#position, commit?.writes ?? []);
    this.#report(
      commit
        ? { commit, batches }
        : { commit: { writes: [], reads: made.reads }, batches, isLocal: true },
    );
  }

  /** The result of its last run stands. */
  resolve(): void {
    const result = this.#result!;
    if ("thrown" in result) return this.reject(result.thrown);
    this.#release();
    this.#options.ending.resolve(result.value);
  }

  reject(error: unknown): void {
    this.#release();
    this.#options.ending.reject(error);
  }

  readonly #load = (name: DocumentName): DocumentEntry => {
    const { mirror } = this.#client;
    const entry = mirror.document(this.space.did, name);
    if (!this.#holds.has(entry)) this.#holds.set(entry, mirror.hold(entry));
    return entry;
  };

  #report(report: RunReport | undefined): void {
    const { bridge } = this.#client;
    const [position, space] = [this.#position, this.space.id];
    if (!this.#isInQueue) {
      bridge.send(report ? ["transact", position, space, report] : ["transact", position, space]);
    } else if (report) bridge.send(["report", position, space, report]);
    this.#isInQueue = true;
  }

  /** Ends it with a result that needs nothing of the worker. */
  #finish(result: RunResult<T>): void {
    const { bridge, pending } = this.#client;
    if (this.#isInQueue) bridge.send(["withdraw", this.#position, this.space.id]);
    this.#result = result;
    pending.succeed(this.#position, undefined);
  }

  #waitFor(entries: readonly DocumentEntry[]): void {
    const { bridge, device, notifier } = this.#client;
    const { signal, unrun } = this.#options;
    const isFirst = !this.#isInQueue;
    this.#report(undefined);
    if (isFirst && device.isKeeping) {
      const input = { kind: "transact", space: this.space.did, value: undefined } as const;
      bridge.send(["unrun", this.#position, this.space.id, unrun?.() ?? { input }]);
    }
    const isSettled = ({ copy, error, space }: DocumentEntry) =>
      copy.knownBefore(this.#position) || !!error || !!space.error;
    const awaited = new Set(entries.filter((entry) => !isSettled(entry)));
    if (!this.#result) { for (const { key } of awaited) (this.#unseen ??= new Set()).add(key); }
    // Not at once, so that a run sees all that came with its documents.
    const wake = () =>
      queueMicrotask(() => {
        if (this.#stopWaiting !== stop) return;
        stop();
        this.run();
        notifier.notifyOfWrite();
      });
    const stops = [...awaited].map((entry) =>
      entry.listeners.add(() =>
        isSettled(entry) && awaited.delete(entry) && awaited.size === 0 && wake()
      )
    );
    signal?.addEventListener("abort", wake);
    const stop = this.#stopWaiting = () => {
      this.#stopWaiting = undefined;
      signal?.removeEventListener("abort", wake);
      for (const stop of stops) stop();
    };
    if (awaited.size === 0) wake();
  }

  #release(): void {
    this.#stopWaiting?.();
    for (const release of this.#holds.values()) release();
  }
}
