import type { Clock, Timer } from "../../protocol/async/clock.ts";
import { RecentPrincipals } from "./recent_principals.ts";

/** Reading for one principal may take one part in so many of the time. */
const PARTS = { alone: 2, shared: 5 };
/**
 * How many milliseconds a principal may be ahead of that share before their sockets wait. It lets one
 * who has been quiet reopen a few thousand spaces without a pause.
 */
const BURST = 25;
/** The most that they wait for, so that a jump of the clock, or a stall, does not silence them. */
const MOST_AHEAD = 50;
/** About how many characters the socket's own code takes in a millisecond, before we see them. */
const CHARACTERS_PER_MILLISECOND = 400_000;

/** One socket, as `ReadShares` sees it. */
export interface Reader {
  /** Passes on one chunk that has waited, if there is any. */
  readNext(): void;
}

interface Share {
  /** When the principal will have waited for all that they have used. */
  evenAt: number;
  /** Their sockets that have chunks waiting, longest unserved first. */
  readonly waiting: Set<Reader>;
  timer?: Timer;
}

/** Bounds the time that reading takes for each principal, however many sockets they send on. */
export class ReadShares {
  readonly #clock: Clock;
  readonly #burst: number;
  /** Oldest first. */
  readonly #shares = new Map<string, Share>();
  readonly #senders: RecentPrincipals;

  constructor(clock: Clock, burst = BURST) {
    this.#burst = burst;
    this.#clock = clock;
    this.#senders = new RecentPrincipals(clock);
  }

  mayRead(principal: string): boolean {
    const share = this.#shares.get(principal);
    return !share || !share.timer && !this.#isOver(share);
  }

  /** Runs `read`, which takes `length` characters, and counts it against the principal. */
  charge(principal: string, length: number, read: () => void): void {
    const began = this.#clock.now();
    read();
    const cost = Math.max(0, this.#clock.now() - began) + length / CHARACTERS_PER_MILLISECOND;
    const share = this.#shareOf(principal);
    this.#senders.note(principal);
    const parts = PARTS[this.#senders.hasOtherThan(principal) ? "shared" : "alone"];
    share.evenAt = Math.max(share.evenAt, began) + parts * cost;
  }

  /** Calls `reader` once, in its turn. */
  wait(principal: string, reader: Reader): void {
    const share = this.#shareOf(principal);
    share.waiting.add(reader);
    this.#schedule(share);
  }

  #isOver({ evenAt }: Share): boolean {
    return evenAt - this.#clock.now() > this.#burst;
  }

  #schedule(share: Share): void {
    share.timer ??= this.#clock.after(1, () => {
      share.evenAt = Math.min(share.evenAt, this.#clock.now() + MOST_AHEAD);
      // A set's iterator also visits what is put back at its end.
      for (const reader of share.waiting) {
        if (this.#isOver(share)) break;
        share.waiting.delete(reader);
        reader.readNext();
      }
      share.timer = undefined;
      if (share.waiting.size > 0) this.#schedule(share);
    });
  }

  #shareOf(principal: string): Share {
    let share = this.#shares.get(principal);
    if (share) return share;
    for (const [other, { evenAt, timer }] of this.#shares) {
      if (timer || evenAt > this.#clock.now()) break;
      this.#shares.delete(other);
    }
    this.#shares.set(principal, share = { evenAt: 0, waiting: new Set() });
    return share;
  }
}
