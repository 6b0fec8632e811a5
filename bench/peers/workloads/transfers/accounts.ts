// What both sides of the transfer rows share: the accounts, the load, and the check.
import { firstIndex } from "../../../../protocol/util/first_index.ts";

export const ACCOUNTS = 100_000;
export const OPENING_BALANCE = 1_000_000;
export const CLIENTS = 5;
export const IN_FLIGHT = 50;
export const ZIPF_EXPONENT = 1.5;

/** How a transfer picks its two accounts. */
export type Keys = "uniform" | "zipf";

/** Returns a function that picks an account's number, from 1. */
export function picker(keys: Keys): () => number {
  if (keys === "uniform") return () => 1 + Math.floor(Math.random() * ACCOUNTS);
  const cumulative = new Float64Array(ACCOUNTS);
  let total = 0;
  for (let i = 0; i < ACCOUNTS; i++) cumulative[i] = total += (i + 1) ** -ZIPF_EXPONENT;
  return () => {
    const drawn = Math.random() * total;
    return 1 + firstIndex(ACCOUNTS, (i) => cumulative[i] >= drawn);
  };
}

/** Throws unless money has moved, and none was made or lost. */
export function checkBooks({ total, changed }: { total: number; changed: number }): void {
  if (total !== ACCOUNTS * OPENING_BALANCE || changed === 0) {
    throw new Error(`The accounts hold ${total} in all, and ${changed} of them have changed`);
  }
}
