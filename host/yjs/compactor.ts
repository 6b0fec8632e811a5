import type { PosternError } from "../../protocol/errors/errors.ts";
import type { JsonObject } from "../../protocol/json/json.ts";
import type { Operation, Patch } from "../../protocol/json/patch.ts";
import type { OptimisticDocument } from "../../protocol/optimistic/optimistic_document.ts";
import { toBase64 } from "../../protocol/platform/platform.ts";
import { areDisjoint } from "./id_ranges.ts";
import { expiredReceipts, LATEST } from "./latest.ts";
import { compacted, isBy, keyOf, type Tier, tierOf, UPDATES, updatesIn } from "./stored_text.ts";
import type { StoredUpdate } from "./update.ts";
import type { UpdateLog } from "./update_log.ts";
import { Weights } from "./weights.ts";

/** The changes for which a binding leaves an overdue compaction to the leader: this many, or up to four times that. */
const PATIENCE = 16;

/** Writes a patch, on condition that the update `required` is still stored. */
type Write = (patch: Patch, required: string) => Promise<void>;

/**
 * Compacts a text, by one write that adds an update and removes the keys that went into it. Of two
 * such writes that race, one is wasted. So the binding that compacted last is the leader
 * and goes at once, and the others wait until twice as much has built up, and then a little longer.
 */
export class Compactor {
  readonly #log: UpdateLog;
  readonly #author: string;
  readonly #write: Write;
  readonly #patience = PATIENCE * (1 + 3 * Math.random());
  #isFirstChance = true;
  #isWriting = false;
  #waited = 0;
  #written = 0;
  /** It doubles with each failure, so that a compaction which can't succeed is tried ever less often. */
  #factor = 1;

  constructor(log: UpdateLog, author: string, write: Write) {
    this.#log = log;
    this.#author = author;
    this.#write = write;
  }

  /** Call it with the updates that are new. A compaction among them starts the wait again. */
  saw(added: readonly StoredUpdate[]): void {
    if (added.some(({ key }) => tierOf(key) !== "edit")) this.#waited = 0;
  }

  /** Call it after each change, while this client is online and may write. */
  consider(document: OptimisticDocument, today: number): void {
    const { weights } = this.#log;
    const isFirstChance = this.#isFirstChance;
    this.#isFirstChance = false;
    if (this.#isWriting || !weights.due(this.#factor)) return;
    // Editors who each stay for only a few edits would otherwise all wait for a leader.
    const takesOver = weights.due(2) && (isFirstChance || ++this.#waited >= this.#patience);
    const stored = confirmedUpdates(document);
    if (!takesOver && !this.#leads(Object.keys(stored))) return;
    const updates = Object.entries(stored).map(([key, value]) => this.#log.updateOf(key, value));
    const confirmed = new Weights();
    for (const update of updates) confirmed.count(update, 1);
    const due = confirmed.due(this.#factor);
    if (!due) return;
    const edits = updates.filter(({ key }) => tierOf(key) === "edit");
    const receipts = expiredReceipts(document.confirmedView.peek([LATEST]), today);
    if (due === "merged" && canMerge(edits)) void this.#compact("merged", edits, receipts);
    else void this.#compact("whole", updates, receipts);
  }

  /** The keys are in the order of their commits. The first edit's author leads until someone compacts. */
  #leads(keys: readonly string[]): boolean {
    return isBy(this.#author, keys.findLast((key) => tierOf(key) !== "edit") ?? keys[0] ?? "");
  }

  async #compact(
    tier: Tier,
    updates: readonly StoredUpdate[],
    receipts: readonly string[],
  ): Promise<void> {
    this.#isWriting = true;
    try {
      const key = keyOf(tier, this.#author, this.#written++);
      // A document that still has the newest update has not been deleted, or set back to before it.
      await this.#write([
        ...receipts.map((key): Operation => ["delete", [LATEST, key]]),
        ...updates.map(({ key }): Operation => ["delete", [UPDATES, key]]),
        ["set", [UPDATES, key], toBase64(compacted(tier, updates))],
      ], updates.at(-1)!.key);
      this.#factor = 1;
    } catch (error) {
      // Nothing is lost. With the code "commit", another compaction or a deletion came first.
      if ((error as PosternError).code !== "commit") this.#factor *= 2;
    } finally {
      this.#isWriting = false;
    }
  }
}

/** Of two edits that use one id, the earlier holds. `Y.mergeUpdates` might keep the later. */
function canMerge(edits: readonly StoredUpdate[]): boolean {
  return areDisjoint(edits.map(({ insertedIds }) => insertedIds));
}

/** A pending edit may yet be refused, so no compaction takes it in. */
function confirmedUpdates({ confirmedView }: OptimisticDocument): JsonObject {
  try {
    return updatesIn(confirmedView.peek([]));
  } catch {
    // Only a pending write makes the document a text.
    return {};
  }
}
