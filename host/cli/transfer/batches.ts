import type { DocumentName } from "../../../protocol/document/document_name.ts";
import type { DocumentRecord } from "./records.ts";

/** How many batches' worth of lines may be unanswered. */
const IN_FLIGHT = 32;
/** What a commit adds to a line, besides repeating its name. */
const OVERHEAD = 16;

/** Sends records in batches, several at a time. The first failure, in the order of the lines, is thrown. */
export class Batches {
  readonly #most: number;
  readonly #send: (records: DocumentRecord[]) => Promise<unknown>;
  readonly #sent: { done: Promise<unknown>; length: number }[] = [];
  readonly #records = new Map<DocumentName, DocumentRecord>();
  #length = 0;
  #unanswered = 0;
  /**
   * The first batch goes alone. Items' ids depend on the first line, so nothing may be stored while
   * that line may yet be refused and corrected.
   */
  #hasSent = false;

  constructor(mostCharacters: number, send: (records: DocumentRecord[]) => Promise<unknown>) {
    this.#most = mostCharacters;
    this.#send = send;
  }

  /** Waits while too much is unanswered. */
  async add(record: DocumentRecord): Promise<void> {
    const length = record.length + record.name.length + OVERHEAD;
    // A commit names each document once.
    if (this.#length + length > this.#most || this.#records.has(record.name)) {
      await this.#flush(this.#hasSent ? IN_FLIGHT * this.#most : 0);
      this.#hasSent = true;
    }
    this.#records.set(record.name, record);
    this.#length += length;
  }

  finish(): Promise<void> {
    return this.#flush(0);
  }

  async #flush(mayRemain: number): Promise<void> {
    if (this.#records.size > 0) {
      const done = this.#send([...this.#records.values()]);
      // It is awaited in its turn.
      done.catch(() => {});
      this.#sent.push({ done, length: this.#length });
      this.#unanswered += this.#length;
      this.#records.clear();
      this.#length = 0;
    }
    while (this.#unanswered > mayRemain) {
      const { done, length } = this.#sent.shift()!;
      await done;
      this.#unanswered -= length;
    }
  }
}
