import { Counts } from "../../../protocol/util/counts.ts";
import type { DID } from "../../../protocol/identity/did.ts";
import { overLimit } from "../../../protocol/errors/errors.ts";

/** Counts each principal's open streams, uploads and downloads. */
export class Transfers {
  readonly #max: number;
  readonly #open = new Counts<DID>();

  constructor(max: number) {
    this.#max = max;
  }

  /** Returns what ends it, which can be called more than once. */
  begin(principal: DID): () => void {
    if (this.#open.get(principal) >= this.#max) {
      throw overLimit("One more transfer", "transfersPerPrincipal", this.#max, true);
    }
    this.#open.add(principal);
    let ended = false;
    return () => {
      if (ended) return;
      ended = true;
      this.#open.add(principal, -1);
    };
  }
}
