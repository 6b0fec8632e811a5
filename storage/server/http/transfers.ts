import type { DID } from "../../../protocol/did.ts";
import { overLimit } from "../../../protocol/errors.ts";

/** Counts each principal's open streams, uploads and downloads. */
export class Transfers {
  readonly #max: number;
  readonly #open = new Map<DID, number>();

  constructor(max: number) {
    this.#max = max;
  }

  /** Returns what ends it, which can be called more than once. */
  begin(principal: DID): () => void {
    const count = this.#open.get(principal) ?? 0;
    if (count >= this.#max) {
      throw overLimit("One more transfer", "transfersPerPrincipal", this.#max, true);
    }
    this.#open.set(principal, count + 1);
    let ended = false;
    return () => {
      if (ended) return;
      ended = true;
      const left = this.#open.get(principal)! - 1;
      if (left > 0) this.#open.set(principal, left);
      else this.#open.delete(principal);
    };
  }
}
