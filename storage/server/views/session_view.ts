import type { DID } from "../../../protocol/identity/did.ts";
import type { Session } from "../sessions/session.ts";
import { View } from "./view.ts";
import type { ChargedView, ViewMemory } from "./view_memory.ts";

/** What an open view takes with no content. */
const EMPTY_MEMORY = 4_000;
/** Bytes of heap for a byte of JSON, in small records. A history's take about two, and more while they are read. */
const HEAP_PER_BYTE = 3;

/** A view that one session has to itself. Its memory is charged to that session's principal. */
export abstract class SessionView extends View implements ChargedView {
  readonly session: Session;
  readonly principal: DID;
  readonly sharedMemory = 0;
  ownMemory = EMPTY_MEMORY;
  isOpen = true;
  readonly #memory: ViewMemory;

  constructor(session: Session, memory: ViewMemory) {
    super();
    this.session = session;
    this.principal = session.actor.principal;
    this.#memory = memory;
    memory.update(this);
  }

  /**
   * Says how much JSON it holds, counting what is still being read. If memory is short, that can end
   * this view or another. Call it once the view has its watch.
   */
  protected charge(bytes: number): void {
    this.ownMemory = EMPTY_MEMORY + HEAP_PER_BYTE * bytes;
    this.#memory.update(this);
    this.#memory.enforce();
  }

  protected stop(): void {
    this.isOpen = false;
    this.#memory.update(this);
  }
}
