import { oncePerTick } from "../../protocol/async/once_per_tick.ts";
import type { DID } from "../../protocol/identity/did.ts";
import type { BarrierQueue } from "./barrier_queue.ts";
import type { Dialer } from "./dialer.ts";
import type { Keyring } from "./keyring.ts";
import type { Connection } from "./connection.ts";
import { Outgoing } from "./outgoing.ts";
import type { Requests } from "./requests.ts";
import type { SpaceSession } from "./space_session.ts";

/**
 * The number of opens in the first batch. Many opens go out in several batches, none waiting for
 * another, so that the server can start on the first.
 */
const FIRST_BATCH = 128;
const LARGEST_BATCH = 512;

interface SenderOptions {
  /** The client's id. */
  readonly id: string;
  readonly dialer: Dialer;
  readonly keys: Keyring;
  readonly barriers: BarrierQueue;
  readonly requests: Requests;
}

/**
 * Sends what a client has gathered in one tick: requests, opens, other messages, and a barrier
 * last.
 */
export class Sender {
  /** The connection, once a key has signed in on it. Nothing else may be sent until then. */
  ready: Connection | undefined;
  readonly flushSoon: () => void = oncePerTick(() => this.flush());
  readonly #id: string;
  readonly #dialer: Dialer;
  readonly #keys: Keyring;
  readonly #barriers: BarrierQueue;
  readonly #requests: Requests;
  readonly #queued: SpaceSession[] = [];
  #outgoing: Outgoing | undefined;
  /** The number of the batch that is being gathered, which its opens carry. */
  #batch = 1;

  constructor({ id, dialer, keys, barriers, requests }: SenderOptions) {
    this.#id = id;
    this.#dialer = dialer;
    this.#keys = keys;
    this.#barriers = barriers;
    this.#requests = requests;
  }

  /**
   * The messages that go out at the end of this tick. Use it only while a connection is `ready`.
   */
  get outgoing(): Outgoing {
    this.flushSoon();
    return this.#outgoing ??= new Outgoing(this.ready!.greeting!.frameSize);
  }

  /** Opens a session as soon as its key has signed. */
  enqueue(session: SpaceSession): void {
    this.#queued.push(session);
    this.flushSoon();
  }

  disconnected(): void {
    this.ready = this.#outgoing = undefined;
  }

  flush(): void {
    const connection = this.ready;
    const ending = this.#dialer.ending;
    if (ending) {
      for (const session of this.#queued.splice(0)) session.end(ending);
    }
    if (!connection) return;
    const isSigned = (principal: DID) => this.#keys.isSigned(principal);
    this.#requests.send(isSigned, this);
    let batchSize = FIRST_BATCH;
    for (const session of this.#queued.splice(0)) {
      const principal = session.signer.did;
      if (!isSigned(principal)) {
        if (session.state === "queued") this.#queued.push(session);
        continue;
      }
      const opening = session.beginOpen(connection.greeting!.flags, this.#batch);
      if (!opening) continue;
      if (session.space === principal) this.#requests.ensureHome(principal, this.outgoing);
      if (this.#barriers.want().openings.push(opening) === batchSize) {
        this.#send(connection);
        batchSize = Math.min(2 * batchSize, LARGEST_BATCH);
      }
    }
    this.#send(connection);
  }

  #send(connection: Connection): void {
    if (this.#barriers.take()) this.outgoing.add({ type: "sync" });
    const outgoing = this.#outgoing;
    this.#outgoing = undefined;
    outgoing?.sendTo(connection, {
      id: this.#id,
      attempt: this.#dialer.attempt,
      batch: this.#batch++,
    });
  }
}
