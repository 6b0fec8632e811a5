import { nextTick } from "node:process";
import { setImmediate } from "node:timers";
import { toBase64Url } from "../../protocol/util/base64url.ts";
import type { Clock, Timer } from "../../protocol/async/clock.ts";

interface Scheduled {
  readonly due: number;
  readonly callback: () => void;
}

/** Lets every pending promise job run. */
export const turn = () => new Promise<void>((resolve) => setImmediate(resolve));

/** As `turn`, at less cost, but nothing outside the thread gets to answer meanwhile. */
export const quickTurn = () =>
  new Promise<void>((resolve) => queueMicrotask(() => nextTick(resolve)));

/** Numbers in `[0, 1)` from a 32-bit counter and an integer hash. */
export function seededRandom(seed: number): () => number {
  let counter = Math.imul(seed + 1, 0x2c9277b5);
  return () => {
    let x = counter = (counter + 0x9e3779b9) | 0;
    x = Math.imul(x ^ (x >>> 16), 0x85ebca6b);
    x = Math.imul(x ^ (x >>> 13), 0xc2b2ae35);
    return ((x ^ (x >>> 16)) >>> 0) / 2 ** 32;
  };
}

/** Time moves only in `advance`. What is due already runs by itself, one callback per turn. */
export class ManualClock implements Clock {
  readonly random: () => number;
  elapsed = 0;
  /** Moves the wall clock and no timer. */
  skew = 0;
  /** What is awaited between two callbacks. */
  turn = turn;
  /** Latest first. */
  readonly #timers: Scheduled[] = [];
  #target = 0;
  #pumping: Promise<void> | undefined;

  constructor(seed = 0) {
    this.random = seededRandom(seed);
  }

  get pendingTimers(): number {
    return this.#timers.length;
  }

  now = () => 1.8e12 + this.elapsed + this.skew;

  token = (bytes: number) =>
    toBase64Url(Uint8Array.from({ length: bytes }, () => this.random() * 256));

  after(milliseconds: number, callback: () => void): Timer {
    return this.at(this.elapsed + milliseconds, callback);
  }

  at(due: number, callback: () => void): Timer {
    const timers = this.#timers;
    const entry = { due, callback };
    let at = timers.length;
    while (at > 0 && timers[at - 1].due <= due) at--;
    timers.splice(at, 0, entry);
    if (due <= this.#target) this.idle();
    return {
      cancel: () => void (timers.includes(entry) && timers.splice(timers.indexOf(entry), 1)),
    };
  }

  /** Resolves when nothing is left to do without time passing. */
  idle(): Promise<void> {
    return this.#pumping ??= this.#pump();
  }

  advance(milliseconds: number): Promise<void> {
    this.#target += milliseconds;
    return this.idle();
  }

  async #pump(): Promise<void> {
    await this.turn();
    while ((this.#timers.at(-1)?.due ?? Infinity) <= this.#target) {
      const { due, callback } = this.#timers.pop()!;
      this.elapsed = Math.max(this.elapsed, due);
      callback();
      await this.turn();
    }
    this.elapsed = this.#target;
    this.#pumping = undefined;
  }
}

/** One machine's view of a clock. While it sleeps, its timers do not fire. */
export class SleepyClock implements Clock {
  readonly #clock: Clock;
  #missed: Set<() => void> | undefined;
  skew = 0;
  hasSlept = false;

  constructor(clock: Clock) {
    this.#clock = clock;
  }

  now = () => this.#clock.now() + this.skew;
  random = () => this.#clock.random();
  token = (bytes: number) => this.#clock.token(bytes);

  after(milliseconds: number, callback: () => void): Timer {
    const fire = () => this.#missed ? void this.#missed.add(wake) : callback();
    const wake = () => void (timer = this.#clock.after(0, fire));
    let timer = this.#clock.after(milliseconds, fire);
    return { cancel: () => void (this.#missed?.delete(wake) || timer.cancel()) };
  }

  sleep(): void {
    this.hasSlept = true;
    this.#missed ??= new Set();
  }

  wake(): void {
    const missed = this.#missed;
    this.#missed = undefined;
    for (const wake of missed ?? []) wake();
  }
}
