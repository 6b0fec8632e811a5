import { oncePerTick } from "../../protocol/async/once_per_tick.ts";
import type { Commit, Version } from "../../protocol/document/commit.ts";
import { withOutcome } from "../../protocol/errors/error_data.ts";
import type { PosternError } from "../../protocol/errors/errors.ts";
import type { DID } from "../../protocol/identity/did.ts";
import type { Position } from "../../protocol/optimistic/position.ts";
import { editCommand } from "../../protocol/threads/edit_command.ts";
import type { Command } from "../../protocol/threads/worker_messages.ts";
import { Numbered } from "../../protocol/util/numbered.ts";
import type { MirrorSpace } from "../mirror/entries.ts";
import type { Mirror } from "../mirror/mirror.ts";
import type { Notifier } from "../mirror/notifier.ts";
import type { Ending } from "./writes.ts";

/** One of the host's writes, transactions or calls, from its call to its end. */
export interface HostWrite<T = unknown> extends Ending<T> {
  /** The space in which the host shows it. A handler's writes are shown by the worker. */
  readonly space?: MirrorSpace;
  /** Set while it is certain that the server has not been sent it. */
  readonly isUnsent?: boolean;
  /** Runs a transaction's function again. */
  run?(): void;
}

/**
 * Gives each of the host's writes its place in the call order, and hands it to the worker, whose queue
 * takes it from there. The host shows a write itself so that it need not wait for the worker to.
 */
export class PendingWrites {
  readonly #mirror: Mirror;
  readonly #notifier: Notifier;
  readonly #send: (command: Command) => void;
  readonly #writes = new Numbered<HostWrite>();
  /** Writers to tell once the listeners have seen the new state. */
  #outcomes: (() => void)[] = [];
  readonly #publishSoon = oncePerTick(() => this.publish());

  constructor(mirror: Mirror, notifier: Notifier, send: (command: Command) => void) {
    this.#mirror = mirror;
    this.#notifier = notifier;
    this.#send = send;
  }

  /** Takes a write, which must be holding its space, and returns its position. */
  add<T>(write: HostWrite<T>): Position {
    return this.#writes.add(write as HostWrite);
  }

  /** Shows and sends a write that needs no read. Throws if the space is known to be out of reach. */
  commit(did: DID, commit: Commit, { resolve, reject }: Ending<void>): void {
    const refusal = this.#mirror.refusalOf(did);
    if (refusal) throw refusal;
    const space = this.#mirror.holdSpace(did);
    const position = this.add({ space, resolve, reject });
    space.documents.show(position, commit.writes);
    this.#send(editCommand(position, space.id, commit) ?? ["write", position, space.id, commit]);
  }

  rerun(position: Position): void {
    this.#writes.get(position)?.run?.();
  }

  /** Ends a write that was applied, as `version` if the copies do not have it yet. */
  succeed(position: Position, version: Version | undefined, result?: unknown): void {
    const write = this.#take(position, version, true);
    if (write) this.#tell(() => write.resolve(result));
  }

  /**
   * Takes a write back at once. Its writer is told then too, or after its `removal` from the device.
   * If that fails, another tab may yet deliver it.
   */
  fail(position: Position, error: unknown, removal?: Promise<unknown>): void {
    const write = this.#take(position, undefined, false);
    const tell = (error: unknown) => write && this.#tell(() => write.reject(error));
    if (!removal) tell(error);
    else removal.then(() => tell(error), () => tell(withOutcome(error as PosternError, "unknown")));
  }

  /** The worker is gone, and no write will be answered. One that a device keeps may yet be delivered. */
  failAll(error: PosternError, areKept: boolean): void {
    for (const [position, { isUnsent }] of this.#writes.entries()) {
      this.fail(position, withOutcome(error, isUnsent && !areKept ? "rejected" : "unknown"));
    }
  }

  /** Tells the listeners of all that has changed, and then the writers whose writes have ended. */
  publish(): void {
    this.#notifier.notify();
    if (this.#outcomes.length === 0) return;
    const outcomes = this.#outcomes;
    this.#outcomes = [];
    for (const tell of outcomes) tell();
  }

  #tell(outcome: () => void): void {
    if (this.#outcomes.push(outcome) === 1) this.#publishSoon();
  }

  #take(
    position: Position,
    version: Version | undefined,
    isApplied: boolean,
  ): HostWrite | undefined {
    const write = this.#writes.take(position);
    if (write?.space) {
      write.space.documents.settle(position, version, isApplied);
      this.#mirror.releaseSpace(write.space);
    }
    return write;
  }
}
