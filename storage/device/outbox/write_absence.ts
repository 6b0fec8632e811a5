import type { Replica } from "../../replica/replica.ts";
import type { Device } from "../device.ts";
import { type StoredWrite, tabKey } from "./stored_write.ts";

/**
 * How far ahead of this tab's clock, in milliseconds, another's write may be numbered: by a burst of
 * writes, or because browsers round the time.
 */
const LEAD = 100;

interface AbsenceOptions {
  readonly device: Device;
  readonly replica: Replica;
  /** Called if the store shows what the clock could not. */
  found(): void;
}

/** Tells whether a replica's documents lack another tab's write, while there is no record of stamps to tell by. */
export class WriteAbsence {
  readonly #replica: Replica;
  /** The count of the session's updates at which the documents are known to have lacked the write. */
  #asOf = 0;

  constructor({ tab, time }: StoredWrite, { device, replica, found }: AbsenceOptions) {
    this.#replica = replica;
    const { updates, updatedAt = 0 } = replica.session;
    const wasSetBack = Math.max(time / 1_000, updatedAt) > device.clock.now() + LEAD;
    const order = wasSetBack ? 0 : Math.floor(time / 1_000) - Math.floor(updatedAt);
    if (order < 0 || updates === 0) return;
    if (order > LEAD) {
      this.#asOf = updates;
      return;
    }
    // The times don't tell which came first, but no document includes a write that has yet to be sent.
    device.use((store) => store.get([tabKey(tab)])).then(([unsentFrom]) => {
      if (time < Number(unsentFrom ?? Infinity)) return;
      this.#asOf = updates;
      found();
    }, () => {});
  }

  get isKnown(): boolean {
    return this.#asOf === this.#replica.session.updates;
  }
}
