import type { Commit } from "../../protocol/document/commit.ts";
import type { DID } from "../../protocol/identity/did.ts";
import type { Json } from "../../protocol/json/json.ts";
import { type HeldEvent, INTENT, receiptId } from "../../protocol/threads/serving_messages.ts";
import type { ActorStorage } from "./actor_storage.ts";
import { RecordPlace } from "./event_record.ts";
import type { QueuedEvent } from "./queued_event.ts";

interface EarlierRun {
  readonly mayHaveChangedAccess?: boolean;
  readonly intended?: DID;
  readonly answer?: { readonly result?: Json };
}

/**
 * Lets one sender's events have effects in other spaces exactly once. The sender's watermark covers
 * only the event's own space, so each effect elsewhere leaves a receipt in the commit that makes
 * it.
 */
export class Receipts {
  readonly #storage: ActorStorage;
  readonly #eventSpace: DID;

  constructor(storage: ActorStorage, eventSpace: DID) {
    this.#storage = storage;
    this.#eventSpace = eventSpace;
  }

  /** Changes another space's list for an event, unless that was done before. */
  async changeAccess(queued: QueuedEvent, space: DID, commit: Commit): Promise<void> {
    await this.#recordIntent(queued, {});
    await this.#once(queued.event, space, { ...commit, writesOnlyReceipt: true });
  }

  /**
   * Commits an event's writes in another space. A rerun of the handler would read those writes, so
   * call `find` before a rerun.
   */
  async write(
    queued: QueuedEvent,
    space: DID,
    commit: Commit,
    result: Json | undefined,
  ): Promise<Json | undefined> {
    await this.#recordIntent(queued, { space });
    return await this.#once(queued.event, space, { ...commit, needs: "WRITE" }, result);
  }

  /**
   * What an earlier run of an event began to do in another space, and that run's answer if its
   * write was committed.
   */
  async find(event: HeldEvent): Promise<EarlierRun> {
    const recordIn = async (space: DID, id: string) => {
      const place = new RecordPlace(event, id);
      const record = place.recordIn((await this.#storage.record(space, place.name)).value);
      return record?.n === place.n ? record : undefined;
    };
    const intent = await recordIn(this.#eventSpace, INTENT);
    if (!intent) return {};
    if (!intent.space) return { mayHaveChangedAccess: true };
    const receipt = await recordIn(intent.space, receiptId(this.#eventSpace));
    return { intended: intent.space, answer: receipt && { result: receipt.result } };
  }

  /**
   * Records an event's intent. Rejects if the event's space has moved to another server, which may
   * have answered the event, or if the sender no longer has the level that its handlers need.
   */
  async #recordIntent(queued: QueuedEvent, intent: { space?: DID }): Promise<void> {
    const { event, needs, keyed } = queued;
    const place = new RecordPlace(event, INTENT);
    const stored = event.stamp && await this.#storage.record(this.#eventSpace, place.name);
    const commit = {
      writes: [place.write(stored?.value, intent)],
      reads: stored && [stored.read],
      during: { line: event.sender.line, n: event.n },
      ...needs.fields,
    };
    await this.#storage.commit(
      this.#eventSpace,
      keyed && intent.space ? keyed.intent(commit, intent.space) : commit,
    );
  }

  /**
   * Makes a commit for an event, unless a receipt shows that it was made before. Returns the
   * result in the receipt.
   */
  async #once(
    event: HeldEvent,
    space: DID,
    commit: Commit,
    result?: Json,
  ): Promise<Json | undefined> {
    const place = new RecordPlace(event, receiptId(this.#eventSpace));
    const { value, read } = await this.#storage.record(space, place.name);
    const receipt = place.recordIn(value);
    if (receipt && receipt.n >= place.n) return receipt.result;
    await this.#storage.commit(space, {
      ...commit,
      writes: [...commit.writes, place.write(value, result === undefined ? {} : { result })],
      reads: [...commit.reads ?? [], read],
    });
    return result;
  }
}
