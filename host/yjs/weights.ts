import { tierOf } from "./stored_text.ts";
import type { StoredUpdate } from "./update.ts";

/** Edits that are merged at a time. */
const EDITS = 256;
/** The bounds on the characters that may build up beside the whole text. */
const [MIN_TAIL, MAX_TAIL] = [2 ** 15, 2 ** 20];

/**
 * What a text's updates add up to, and so which compaction is due. The whole text is written again
 * only once half as much has built up beside it, so that costs an edit a constant amount.
 */
export class Weights {
  #edits = 0;
  #wholes = 0;
  #wholeSize = 0;
  /** The size of the other updates, and of the text that they delete. */
  #tail = 0;

  count(update: StoredUpdate, sign: 1 | -1): void {
    const tier = tierOf(update.key);
    if (tier === "edit") this.#edits += sign;
    if (tier !== "whole") this.#tail += sign * (update.size + update.deleted);
    else {
      this.#wholes += sign;
      this.#wholeSize += sign * update.size;
    }
  }

  /** The tier that a compaction should write, once `factor` times the usual amount has built up. */
  due(factor = 1): "merged" | "whole" | undefined {
    const allowed = Math.min(MAX_TAIL, Math.max(MIN_TAIL, this.#wholeSize / 2));
    // Racing compactions can leave the whole text more than once. That is due, and never overdue.
    if ((this.#wholes > 1 && factor === 1) || this.#tail >= factor * allowed) return "whole";
    return this.#edits >= factor * EDITS ? "merged" : undefined;
  }
}
