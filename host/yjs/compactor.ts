import type { JsonObject } from "../../protocol/json/json.ts";
import type { Operation, Patch } from "../../protocol/json/patch.ts";
import type { OptimisticDocument } from "../../protocol/optimistic/optimistic_document.ts";
import { toBase64 } from "../../protocol/platform/platform.ts";
import { compacted, isBy, keyOf, type Tier, tierOf, UPDATES, updatesIn } from "./stored_text.ts";
import type { StoredUpdate } from "./update.ts";
import type { UpdateLog } from "./update_log.ts";
import { Weights } from "./weights.ts";

/** The changes for which a binding leaves an overdue compaction to the leader: this many, or up to four times that. */
const PATIENCE = 16;

type Write = (patch: Patch) => Promise<void>;

/**
 * Compacts a text, by one write that adds an update and removes the keys that went into it. Two such
 * writes can race without harm, but would waste work. So the binding that compacted last is the leader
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
  consider(document: OptimisticDocument): void {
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
    const tier = confirmed.due(this.#factor);
    if (!tier) return;
    const isMerged = ({ key }: StoredUpdate) => tier === "whole" || tierOf(key) === "edit";
    void this.#compact(tier, updates.filter(isMerged));
  }

  /** The keys are in the order of their commits. The first edit's author leads until someone compacts. */
  #leads(keys: readonly string[]): boolean {
    return isBy(this.#author, keys.findLast((key) => tierOf(key) !== "edit") ?? keys[0] ?? "");
  }

  async #compact(tier: Tier, updates: readonly StoredUpdate[]): Promise<void> {
    this.#isWriting = true;
    try {
      const key = keyOf(tier, this.#author, this.#written++);
      await this.#write([
        ...updates.map(({ key }): Operation => ["delete", [UPDATES, key]]),
        ["set", [UPDATES, key], toBase64(compacted(tier, updates))],
      ]);
      this.#factor = 1;
    } catch {
      // Nothing is lost: the updates stay as they were.
      this.#factor *= 2;
    } finally {
      this.#isWriting = false;
    }
  }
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
