import type { Timer } from "../../../protocol/async/clock.ts";
import type { Device } from "../device.ts";
import type { Allowance } from "./layout.ts";
import type { ReplicaStore } from "./replica_store.ts";

/** A clock that is behind a stored time by no more than this has only been corrected. */
const CLOCK_TOLERANCE = 300_000;
/** The longest waits between two counts, and between two that are stored. */
const COUNT_EVERY = 60_000;
const SAVE_EVERY = 3_600_000;

interface LimitOptions {
  /** The server's `timing.offline`, once it has greeted this tab. */
  period(): number | undefined;
  /** When the server last vouched for all that is kept. */
  contactAt(): number | undefined;
  /** Whether the server has greeted on a connection that is still open. */
  isConnected(): boolean;
  /** The count is to be stored. */
  save(): void;
  /** The time is up. It may be called again. */
  expire(): void;
}

/** Counts down the time for which kept content may be shown without contact with the server. */
export class OfflineLimit {
  allowance: Allowance | undefined;
  readonly #device: Device;
  readonly #store: ReplicaStore;
  readonly #options: LimitOptions;
  #contactAt: number | undefined;
  #timer: Timer | undefined;
  #isExpiring = false;

  constructor(device: Device, store: ReplicaStore, options: LimitOptions) {
    this.#device = device;
    this.#store = store;
    this.#options = options;
  }

  get isPast(): boolean {
    return !!this.allowance && this.#leftOf(this.allowance) <= 0;
  }

  /** Takes in the count that another tab, or an earlier run, has stored. */
  adopt(stored: Allowance | undefined): void {
    const own = this.allowance;
    if (!stored || (own && own.contact > stored.contact)) return;
    const at = this.#device.clock.now();
    // The clock has been set back, so only a tab that was running knows how much time has passed.
    const wasSetBack = stored.at - at > CLOCK_TOLERANCE;
    if (wasSetBack && own) return;
    const left = wasSetBack ? 0 : this.#leftOf(stored);
    if (own?.contact === stored.contact && this.#leftOf(own) <= left) return;
    this.allowance = { contact: stored.contact, left, at };
    this.count();
  }

  /** Counts the time that has passed, by the clock and at least as long as a timer has `waited`. */
  count(waited?: { since: Allowance | undefined; milliseconds: number }): void {
    if (this.#device.isClosed) return;
    const { clock } = this.#device;
    const [period, contactAt] = [this.#options.period(), this.#options.contactAt()];
    const contact = this.#store.state.revision + 1;
    const isNews = contactAt !== this.#contactAt;
    if (period && (isNews || !this.allowance)) {
      this.allowance = { contact, left: period, at: isNews ? contactAt! : clock.now() };
      this.#contactAt = contactAt;
    }
    if (!this.allowance) return;
    let left = this.#leftOf(this.allowance);
    if (waited?.since?.contact === this.allowance.contact && !isNews) {
      left = Math.min(left, waited.since.left - waited.milliseconds);
    }
    const since = this.allowance = { contact: this.allowance.contact, left, at: clock.now() };
    if (left <= 0) return void this.#expire();
    const stored = this.#store.state.allowance;
    const share = (period ?? left) / 8;
    if (!stored || Math.abs(since.at - stored.at) >= Math.min(SAVE_EVERY, share)) {
      this.#options.save();
    }
    // A timer that is under way is not put off, since the clock may have been set back meanwhile.
    if (this.#timer && !waited && left > COUNT_EVERY && share > COUNT_EVERY) return;
    const milliseconds = Math.ceil(Math.min(COUNT_EVERY, left, period ? share : left));
    this.#timer?.cancel();
    this.#timer = clock.after(milliseconds, () => {
      this.#timer = undefined;
      this.count({ since, milliseconds });
    });
  }

  stop(): void {
    this.#timer?.cancel();
  }

  #leftOf({ left, at }: Allowance): number {
    return left - Math.max(0, this.#device.clock.now() - at);
  }

  async #expire(): Promise<void> {
    if (this.#isExpiring) return;
    this.#isExpiring = true;
    // Another tab may have had contact.
    this.#store.outdate();
    await this.#store.read(() => {}).catch(() => {});
    this.#isExpiring = false;
    if (!this.isPast || this.#device.isClosed) return;
    this.#options.expire();
    if (!this.#options.isConnected()) return;
    // Nothing older than this connection is left.
    this.allowance = undefined;
    this.count();
  }
}
