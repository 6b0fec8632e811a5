import type { Timer } from "../../../protocol/async/clock.ts";
import type { Context, Lane } from "../rounds/context.ts";
import { storedBytes } from "../cache/json_size.ts";
import type { Era } from "../store/facts.ts";
import { interrupt, logStoreFailure, writeFailure } from "../rounds/store_failure.ts";

/** With the default lifetime of a week, an era is an hour. */
const ERAS_PER_LIFETIME = 168;
/** The store's era can be one behind the one that clients were told, if a write of it failed. */
const MARGIN = 2;

/**
 * Expires sessions that are not used. Age is counted in eras, of which at most one begins per
 * check, so neither downtime nor a jump of the clock can make a mark expire unnoticed.
 */
export class Retention implements Lane {
  readonly #context: Context;
  readonly #length: number;
  #stored: Era;
  #current: number;
  #timer: Timer;
  hasWork = false;

  constructor(context: Context) {
    this.#context = context;
    this.#length = context.settings.timing.sessionLifetime / ERAS_PER_LIFETIME;
    this.#stored = context.store.facts.era;
    this.#current = this.#stored.number;
    const remaining = this.#stored.startedAt + this.#length - context.clock.now();
    this.#timer = this.#checkAfter(Math.max(0, Math.min(this.#length, remaining)));
  }

  get current(): number {
    return this.#current;
  }

  /** Whether the mark of a commit that was first sent in `era` could be gone by now. */
  mayHaveExpired(era: number | undefined): boolean {
    return era !== undefined && era <= this.#current - ERAS_PER_LIFETIME + MARGIN;
  }

  async run(): Promise<void> {
    const { store, cache, clock, settings } = this.#context;
    this.hasWork = false;
    const era = { number: this.#stored.number + 1, startedAt: clock.now() };
    this.#current = Math.max(this.#current, era.number);
    const open = [...cache.spaces].flatMap(({ did, sessions }) =>
      [...sessions.keys()].map((key) => ({ space: did, key }))
    );
    try {
      const expired = await store.expire({ era, open, horizon: era.number - ERAS_PER_LIFETIME });
      this.#stored = era;
      for (const { space: did, key, size } of expired) {
        const space = cache.find(did);
        if (!space) continue;
        space.bytes -= storedBytes(key, size);
        space.documents.get(key)?.removed();
      }
      if (expired.length > 0) settings.log({ event: "session.expired", documents: expired.length });
    } catch (error) {
      logStoreFailure(this.#context, error);
      if (!writeFailure(error)) {
        for (const space of cache.spaces) interrupt(this.#context, space);
      }
    }
  }

  /** Other servers on the same store have reached this era. */
  catchUp(era: number): void {
    this.#current = Math.max(this.#current, era);
    if (era > this.#stored.number + 1) this.#stored = { ...this.#stored, number: era - 1 };
  }

  stop(): void {
    this.#timer.cancel();
  }

  #checkAfter(delay: number): Timer {
    return this.#context.clock.after(delay, () => {
      this.#timer = this.#checkAfter(this.#length);
      this.hasWork = true;
      this.#context.wake();
    });
  }
}
