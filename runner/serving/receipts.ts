import type { Commit } from "../../protocol/document/commit.ts";
import type { DID } from "../../protocol/identity/did.ts";
import { type DocumentName, documentName } from "../../protocol/document/document_name.ts";
import type { Json } from "../../protocol/json/json.ts";
import { INTENT, receiptId } from "../../protocol/threads/serving_messages.ts";
import type { ActorStorage } from "./actor_storage.ts";
import type { QueuedEvent } from "./queued_event.ts";

/** The content of an intent or of a receipt. `n` is the number of the event. */
type EventRecord = { readonly n: number; readonly space?: DID; readonly result?: Json } | undefined;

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
  readonly #name: DocumentName;

  constructor(storage: ActorStorage, eventSpace: DID) {
    this.#storage = storage;
    this.#eventSpace = eventSpace;
    this.#name = documentName(receiptId(eventSpace), "session");
  }

  /** Changes another space's list for an event, unless that was done before. */
  async changeAccess(queued: QueuedEvent, space: DID, commit: Commit): Promise<void> {
    const { n } = queued.event;
    await this.#recordIntent(queued, { n });
    await this.#once(n, space, { ...commit, writesOnlyReceipt: true });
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
    const { n } = queued.event;
    await this.#recordIntent(queued, { n, space });
    return await this.#once(n, space, { ...commit, needs: "WRITE" }, result);
  }

  /**
   * What an earlier run of event `n` began to do in another space, and that run's answer if its
   * write was committed.
   */
  async find(n: number): Promise<EarlierRun> {
    const intent = (await this.#storage.record(this.#eventSpace, INTENT)).value as EventRecord;
    if (intent?.n !== n) return {};
    if (!intent.space) return { mayHaveChangedAccess: true };
    const receipt = (await this.#storage.record(intent.space, this.#name)).value as EventRecord;
    const answer = receipt?.n === n ? { result: receipt.result } : undefined;
    return { intended: intent.space, answer };
  }

  /**
   * Records an event's intent. Rejects if the event's space has moved to another server, which may
   * have answered the event, or if the sender no longer has the level that its handlers need.
   */
  #recordIntent(
    { event: { sender: { line }, n }, needs }: QueuedEvent,
    intent: Json,
  ): Promise<unknown> {
    return this.#storage.commit(this.#eventSpace, {
      writes: [[INTENT, [["set", [], intent]]]],
      during: { line, n },
      ...needs.fields,
    });
  }

  /**
   * Makes a commit for event `n`, unless a receipt shows that it was made before. Returns the
   * result in the receipt.
   */
  async #once(n: number, space: DID, commit: Commit, result?: Json): Promise<Json | undefined> {
    const { value, read } = await this.#storage.record(space, this.#name);
    const receipt = value as EventRecord;
    if (receipt && receipt.n >= n) return receipt.result;
    const newReceipt: Json = result === undefined ? { n } : { n, result };
    await this.#storage.commit(space, {
      ...commit,
      writes: [...commit.writes, [this.#name, [["set", [], newReceipt]]]],
      reads: [...commit.reads ?? [], read],
    });
    return result;
  }
}
