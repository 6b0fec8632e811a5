import { overLimit } from "../../../protocol/errors/errors.ts";
import type { Json, JsonObject } from "../../../protocol/json/json.ts";
import type { Operation } from "../../../protocol/json/patch.ts";
import { jsonSize } from "../cache/json_size.ts";

/** How many values one commit's patches may copy or move. A small value takes far longer than its bytes suggest. */
const MAX_VALUES = 50_000;

/**
 * The work that is left for one commit's patches, in bytes. A short patch can stand for far more:
 * each `copy` of a whole document into itself doubles it.
 */
export class PatchBudget {
  readonly #max: number;
  #spent = 0;
  #values = 0;

  constructor(max: number) {
    this.#max = max;
  }

  spend(bytes: number): void {
    if ((this.#spent += bytes) <= this.#max) return;
    throw overLimit("What the patch copies, moves and names", "frameSize", this.#max);
  }

  /** Pays for a value that is about to be copied. It looks at no more of the value than it can pay for. */
  payToCopy(value: Json): void {
    this.#count(value);
    this.spend(jsonSize(value));
  }

  /** Pays for an operation's path, which a merge patch does not spell out for each member. */
  paidFor(operation: Operation): Operation {
    this.spend(jsonSize(operation[1]));
    return operation;
  }

  #count(value: Json): void {
    if (++this.#values > MAX_VALUES) {
      throw overLimit("What the patch copies and moves", "patchValues", MAX_VALUES);
    }
    if (Array.isArray(value)) { for (const item of value) this.#count(item); }
    else if (typeof value === "object") {
      for (const key in value) this.#count((value as JsonObject)[key]);
    }
  }
}
