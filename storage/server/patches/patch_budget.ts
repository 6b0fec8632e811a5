import { overLimit } from "../../../protocol/errors/errors.ts";
import type { Operation } from "../../../protocol/json/patch.ts";
import { jsonSize } from "../cache/json_size.ts";

/**
 * The work that is left for one commit's patches, in bytes. A short patch can stand for far more:
 * each `copy` of a whole document into itself doubles it.
 */
export class PatchBudget {
  readonly #max: number;
  #spent = 0;

  constructor(max: number) {
    this.#max = max;
  }

  spend(bytes: number): void {
    if ((this.#spent += bytes) <= this.#max) return;
    throw overLimit("What the patch copies, moves and names", "frameSize", this.#max);
  }

  /** Pays for an operation's path, which a merge patch does not spell out for each member. */
  paidFor(operation: Operation): Operation {
    this.spend(jsonSize(operation[1]));
    return operation;
  }
}
