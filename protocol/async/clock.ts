import { toBase64Url } from "../util/base64url.ts";

/** A scheduled callback that has not run yet. */
export interface Timer {
  cancel(): void;
}

/** Time and randomness, injected so that a test can simulate an hour instantly and repeatably. */
export interface Clock {
  /** Wall-clock milliseconds. It can jump, so deadlines use `after` instead. */
  now(): number;
  after(milliseconds: number, callback: () => void): Timer;
  /** A number in `[0, 1)`, for jitter. */
  random(): number;
  /** An unguessable string with this many bytes of entropy. */
  token(bytes: number): string;
}

/** The machine's own time and randomness. */
export const systemClock: Clock = {
  now: Date.now,
  after(milliseconds, callback) {
    // `setTimeout` takes at least two milliseconds, so a wait of zero uses a microtask.
    if (milliseconds === 0) {
      let cancelled = false;
      queueMicrotask(() => cancelled || callback());
      return { cancel: () => void (cancelled = true) };
    }
    const id = setTimeout(callback, milliseconds);
    return { cancel: () => clearTimeout(id) };
  },
  random: Math.random,
  token: (bytes) => toBase64Url(crypto.getRandomValues(new Uint8Array(bytes))),
};
