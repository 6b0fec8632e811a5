// Makes a change to the store depend on the revision that its tab has read, although a store can only
// test that keys are absent. For each digit of the revision, the keys from 1 up to that digit exist.
// So any later revision has a key that an earlier one lacks: the next at the highest digit that differs.
import type { DeviceBatch } from "../device.ts";

export const FENCE = "replica/revision/";
const BASE = 32;
const PLACES = 6;

const digitOf = (revision: number, place: number): number =>
  Math.floor(revision / BASE ** place) % BASE;

/** Has `batch` take the store from `revision` to the next, or else change nothing. */
export function advanceFence({ unless, entries }: DeviceBatch, revision: number): void {
  let carries = true;
  for (let place = 0; place < PLACES; place++) {
    const digit = digitOf(revision, place);
    const key = (digit: number) => `${FENCE}${place}/${digit}`;
    if (digit < BASE - 1) {
      unless.push(key(digit + 1));
      if (carries) entries.set(key(digit + 1), "1");
      carries = false;
    } else if (carries) { for (let i = 1; i < BASE; i++) entries.set(key(i), undefined); }
  }
}

/** The revision that the fence's keys stand for. */
export function revisionOf(keys: readonly string[]): number {
  const digits = new Array<number>(PLACES).fill(0);
  for (const key of keys) {
    const [place, digit] = key.slice(FENCE.length).split("/").map(Number);
    if (digit > digits[place]) digits[place] = digit;
  }
  return digits.reduce((sum, digit, place) => sum + digit * BASE ** place, 0);
}
