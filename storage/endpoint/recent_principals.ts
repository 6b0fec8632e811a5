import type { Clock } from "../../protocol/async/clock.ts";

/** How many milliseconds a principal counts as active for. */
export const ACTIVE_FOR = 250;

/** Tells whether a principal has something to themselves, or shares it with another who is active. */
export class RecentPrincipals {
  readonly #clock: Clock;
  #latest: string | undefined;
  #latestAt = -Infinity;
  /** When anyone but `#latest` was last active. */
  #otherAt = -Infinity;

  constructor(clock: Clock) {
    this.#clock = clock;
  }

  note(principal: string): void {
    if (principal !== this.#latest) this.#otherAt = this.#latestAt;
    this.#latest = principal;
    this.#latestAt = this.#clock.now();
  }

  hasOtherThan(principal: string): boolean {
    const at = principal === this.#latest ? this.#otherAt : this.#latestAt;
    return Math.abs(this.#clock.now() - at) < ACTIVE_FOR;
  }
}
