import type { ErrorData } from "../../../protocol/errors/error_data.ts";
import type { DID } from "../../../protocol/identity/did.ts";
import type { ChargedView, ViewMemory } from "./view_memory.ts";

/** What an open view takes with no content. */
const EMPTY_MEMORY = 4_000;
/** Bytes of heap for a byte of JSON, in small records. A history's take about two, and more while they are read. */
const HEAP_PER_BYTE = 3;

/** The memory that one view, stream or call holds for a principal, until it is disposed of. */
export class MemoryCharge implements ChargedView, Disposable {
  readonly principal: DID;
  readonly sharedMemory = 0;
  ownMemory = EMPTY_MEMORY;
  isOpen = true;
  readonly #memory: ViewMemory;
  readonly #evicted: (error: ErrorData) => void;

  /** `evicted` is called if memory is short and its holder must let go. */
  constructor(memory: ViewMemory, principal: DID, evicted: (error: ErrorData) => void) {
    this.principal = principal;
    this.#memory = memory;
    this.#evicted = evicted;
    memory.update(this);
  }

  /** Says how much JSON is held. If memory is short, that can evict this charge or another. */
  set(bytes: number): void {
    this.ownMemory = EMPTY_MEMORY + HEAP_PER_BYTE * bytes;
    this.#memory.update(this);
    this.#memory.enforce();
  }

  fail(error: ErrorData): void {
    this[Symbol.dispose]();
    this.#evicted(error);
  }

  [Symbol.dispose](): void {
    this.isOpen = false;
    this.#memory.update(this);
  }
}
