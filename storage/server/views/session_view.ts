import type { DID } from "../../../protocol/identity/did.ts";
import type { Session } from "../sessions/session.ts";
import { MemoryCharge } from "./memory_charge.ts";
import { View } from "./view.ts";
import type { ViewMemory } from "./view_memory.ts";

/** A view that one session has to itself. Its memory is charged to that session's principal. */
export abstract class SessionView extends View {
  readonly session: Session;
  readonly principal: DID;
  readonly #charge: MemoryCharge;

  constructor(session: Session, memory: ViewMemory) {
    super();
    this.session = session;
    this.principal = session.actor.principal;
    this.#charge = new MemoryCharge(memory, this.principal, (error) => this.fail(error));
  }

  get isOpen(): boolean {
    return this.#charge.isOpen;
  }

  /**
   * Says how much JSON it holds, counting what is still being read. If memory is short, that can end
   * this view or another. Call it once the view has its watch.
   */
  protected charge(bytes: number): void {
    this.#charge.set(bytes);
  }

  protected stop(): void {
    this.#charge[Symbol.dispose]();
  }
}
