import type { Timer } from "../../../protocol/async/clock.ts";
import type { Context, Lane } from "../rounds/context.ts";
import { storedBytes } from "../cache/json_size.ts";
import type { RetentionPeriod } from "../store/facts.ts";
import { Chore } from "../rounds/chore.ts";
import { interrupt, writeFailure } from "../rounds/store_failure.ts";
import { SLICE } from "../store/slice.ts";
import type { Address, Expiry } from "../store/store.ts";

/** With the default lifetime of a week, a retention period is an hour. */
const PERIODS_PER_LIFETIME = 168;
/** The store's retention period can be one behind the one that clients were told, if a write of it failed. */
const MARGIN = 2;

/**
 * Expires sessions that are not used, and old entries of the access log. A session's age is counted in
 * retention periods, of which at most one begins per check, so neither downtime nor a jump of the clock can make a watermark expire unnoticed.
 */
export class Retention implements Lane {
  readonly #context: Context;
  readonly #length: number;
  #stored: RetentionPeriod;
  #current: number;
  #timer: Timer;
  readonly #chore: Chore;

  constructor(context: Context) {
    this.#context = context;
    this.#chore = new Chore(context, () => this.#sweep());
    this.#length = context.settings.timing.sessionLifetime / PERIODS_PER_LIFETIME;
    this.#stored = context.store.facts.period;
    this.#current = this.#stored.number;
    const remaining = this.#stored.startedAt + this.#length - context.clock.now();
    this.#timer = this.#checkAfter(Math.max(0, Math.min(this.#length, remaining)));
  }

  get current(): number {
    return this.#current;
  }

  /** How many retention periods make up so many milliseconds. */
  periodsIn(milliseconds: number): number {
    return Math.ceil(milliseconds / this.#length);
  }

  /** Whether the watermark of a commit that was first sent in `period` could be gone by now. */
  mayHaveExpired(period: number | undefined): boolean {
    return period !== undefined && period <= this.#current - PERIODS_PER_LIFETIME + MARGIN;
  }

  get hasWork(): boolean {
    return this.#chore.hasWork;
  }

  run(): Promise<void> {
    return this.#chore.run();
  }

  /** Other servers on the same store have reached this retention period. */
  catchUp(period: number): void {
    this.#current = Math.max(this.#current, period);
    if (period > this.#stored.number + 1) this.#stored = { ...this.#stored, number: period - 1 };
  }

  stop(): void {
    this.#timer.cancel();
    this.#chore.stop();
  }

  /** Begins a retention period, and removes what has grown too old. */
  async *#sweep(): AsyncGenerator<void, void> {
    const { store, cache, clock, settings } = this.#context;
    const period = { number: this.#stored.number + 1, startedAt: clock.now() };
    this.#current = Math.max(this.#current, period.number);
    const open = [...cache.spaces].flatMap(({ did, sessions }) =>
      [...sessions.keys()].map((key) => ({ space: did, key }))
    );
    await this.#expire({ period, open: open.splice(-SLICE.rows), idle: [] });
    this.#stored = period;
    while (open.length > 0) {
      yield;
      await this.#expire({ period, open: open.splice(-SLICE.rows), idle: [] });
    }
    // A session may have been opened again since the last slice.
    const isOpen = ({ space, key }: Address) => cache.find(space)?.sessions.has(key);
    let documents = 0;
    for (;;) {
      const old = await store.readIdleSessions(period.number - PERIODS_PER_LIFETIME);
      if (old.length === 0) break;
      const idle = old.filter((session) => !isOpen(session));
      documents += await this.#expire({ period, open: old.filter(isOpen), idle });
      yield;
    }
    if (documents > 0) settings.log({ event: "session.expired", documents });
    const { accessLog } = settings.timing;
    const cutoff = {
      time: Math.floor(clock.now() - accessLog),
      period: Math.max(0, period.number - this.periodsIn(accessLog)),
    };
    while (await store.pruneAccessLog(cutoff)) yield;
  }

  /** Returns how many documents went. */
  async #expire(expiry: Expiry): Promise<number> {
    const { store, cache, quota } = this.#context;
    const expired = await store.expire(expiry).catch((error) => {
      if (!writeFailure(error)) {
        for (const space of cache.spaces) interrupt(this.#context, space);
      }
      throw error;
    });
    for (const { space: did, key, size } of expired) {
      const space = cache.find(did);
      if (!space || space.isPurging) continue;
      quota.forget(space);
      space.bytes -= storedBytes(key, size);
      space.documents.get(key)?.removed();
    }
    return expired.length;
  }

  #checkAfter(delay: number): Timer {
    return this.#context.clock.after(delay, () => {
      this.#timer = this.#checkAfter(this.#length);
      this.#chore.start();
    });
  }
}
