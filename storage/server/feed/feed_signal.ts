import type { Clock, Timer } from "../../../protocol/async/clock.ts";
import type { Context } from "../rounds/context.ts";
import type { Session } from "../sessions/session.ts";
import { SessionView } from "../views/session_view.ts";

/** Milliseconds between two changes of a signal, at least. Under load, that gathers commits into one page. */
export const SIGNAL_INTERVAL = 50;

/** The view that tells one feed's reader to ask for the next page. Its value is a count. */
export class FeedSignal extends SessionView {
  readonly #clock: Clock;
  readonly #stopped: () => void;
  #count = 0;
  #firedAt = -Infinity;
  #timer: Timer | undefined;

  constructor(session: Session, { clock, views }: Context, stopped: () => void) {
    super(session, views.memory);
    this.#clock = clock;
    this.#stopped = stopped;
    this.#showNextCount();
  }

  /** Fires now, or if it has just fired, at the end of the interval. */
  fireSoon(): void {
    const since = Math.abs(this.#clock.now() - this.#firedAt);
    if (since >= SIGNAL_INTERVAL) this.#fire();
    else this.fireAfter(SIGNAL_INTERVAL - since);
  }

  /** This replaces an earlier plan to fire. `then` is called first. */
  fireAfter(delay: number, then?: () => void): void {
    this.#timer?.cancel();
    this.#timer = this.#clock.after(delay, () => {
      then?.();
      this.#fire();
    });
  }

  protected override stop(): void {
    super.stop();
    this.#timer?.cancel();
    this.#stopped();
  }

  #fire(): void {
    this.#timer?.cancel();
    this.#firedAt = this.#clock.now();
    this.#showNextCount();
  }

  #showNextCount(): void {
    this.show([["set", [], ++this.#count]], this.#clock.token(9));
  }
}
