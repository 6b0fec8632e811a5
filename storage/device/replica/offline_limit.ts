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
  /** When the server was last heard, if it has greeted on a connection that seems to be open. */
  heardAt(): number | undefined;
  /** What was hidden because the clock was behind may be shown. */
  reveal(): void;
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
  /**
   * Set while the clock is behind the stored time, so that nobody knows how long the device was away.
   * The allowance keeps that time as its `at`, and only timers count it down.
   */
  #isBehind = false;

  constructor(device: Device, store: ReplicaStore, options: LimitOptions) {
    this.#device = device;
    this.#store = store;
    this.#options = options;
  }

  get mayShow(): boolean {
    return !this.#isBehind && !this.#isPast;
  }

  get #isPast(): boolean {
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
    const left = this.#leftOf(stored);
    if (own?.contact === stored.contact && this.#leftOf(own) <= left) return;
    this.allowance = { contact: stored.contact, left, at: wasSetBack ? stored.at : at };
    this.#isBehind ||= wasSetBack;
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
    const wasBehind = this.#isBehind;
    this.#isBehind &&= this.allowance.at - clock.now() > CLOCK_TOLERANCE;
    const at = this.#isBehind ? this.allowance.at : clock.now();
    this.allowance = { contact: this.allowance.contact, left, at };
    if (left <= 0) return void this.#expire();
    if (wasBehind && !this.#isBehind) this.#options.reveal();
    const stored = this.#store.state.allowance;
    const share = (period ?? left) / 8;
    const unsaved = stored && Math.max(Math.abs(at - stored.at), stored.left - left);
    if ((unsaved ?? Infinity) >= Math.min(SAVE_EVERY, share)) this.#options.save();
    // A timer that is under way is not put off, since the clock may have been set back meanwhile.
    if (this.#timer && !waited && left > COUNT_EVERY && share > COUNT_EVERY) return;
    this.#countAfter(Math.ceil(Math.min(COUNT_EVERY, left, period ? share : left)));
  }

  stop(): void {
    this.#timer?.cancel();
  }

  #countAfter(milliseconds: number): void {
    const since = this.allowance;
    this.#timer?.cancel();
    this.#timer = this.#device.clock.after(milliseconds, () => {
      this.#timer = undefined;
      this.count({ since, milliseconds });
    });
  }

  #leftOf({ left, at }: Omit<Allowance, "contact">): number {
    return left - Math.max(0, this.#device.clock.now() - at);
  }

  async #expire(): Promise<void> {
    if (this.#isExpiring) return;
    this.#isExpiring = true;
    // Another tab may have had contact.
    this.#store.outdate();
    await this.#store.read(() => {}).catch(() => {});
    this.#isExpiring = false;
    if (!this.#isPast || this.#device.isClosed) return;
    this.#options.expire();
    const [period, heardAt] = [this.#options.period(), this.#options.heardAt()];
    if (!period || heardAt === undefined) return;
    // After a sleep, a connection seems open until it is found dead.
    if (this.#leftOf({ left: period, at: heardAt }) <= 0) return this.#countAfter(COUNT_EVERY);
    // Nothing older than this connection is left.
    this.allowance = undefined;
    this.count();
  }
}
