import { assertEquals } from "@std/assert";
import { simulate } from "./simulation.ts";

const AGREEMENT = ["pending event offline", "pending note", "more rows", "write partial"];

/** The flags of `deno task simulate`, how many seeds to run, and what they must lead to between them. */
export const RUNS: [flags: string[], seeds: number, expected: string[]][] = [
  [[], 50, [
    "access restored",
    "write applied",
    "write rejected",
    "write unknown",
    "store lost",
    "write past its mark",
    "conflict",
    "item gone",
  ]],
  [["patterns", "queries"], 27, [
    ...AGREEMENT,
    "conflict",
    "query ready",
    "query pending",
    "query denied",
    "search ready",
    "count pending",
    "query across spaces ready",
  ]],
  [["served", "patterns"], 23, [
    ...AGREEMENT,
    "event for another space",
    "served value",
    "reader's remark",
    "crash in an event",
    "short stall",
    "stalled rejected",
    "stalled unknown",
    "hang",
    "expired unknown",
  ]],
  [["sharing"], 18, ["access by invite", "access by expiry"]],
  [["trees"], 6, [
    "explained group",
    "group entry by change",
    "access by deletion",
    "mark",
    "write behind a revoke",
  ]],
  [["cluster"], 14, [
    "owner killed",
    "owner suspended",
    "owner drained",
    "router killed",
    "database down",
    "expired unknown",
  ]],
  [["cluster", "served", "patterns", "trees", "queries"], 6, [
    "write behind a revoke",
    "served value",
    "query ready",
  ]],
  [["devices", "patterns"], 8, [
    "delivered for a tab that has gone",
    "purge",
    "freeze",
    "kept copy",
  ]],
  [["devices", "served"], 8, ["delivered for a tab that has gone", "kill"]],
];

export const commandOf = (flags: string[]): string =>
  ["deno task simulate", ...flags.map((flag) => `--${flag}`)].join(" ");

export const modesOf = (flags: string[]) => Object.fromEntries(flags.map((flag) => [flag, true]));

/**
 * Fails at the first seed that breaks a promise. Any change to the product changes what a seed leads
 * to, so it goes on past `seeds`, to ten times as many, until all that is `expected` has happened.
 */
export async function runSeeds(flags: string[], seeds: number, expected: string[] = []) {
  const missing = new Set(expected);
  for (let seed = 0; seed < (missing.size > 0 ? 10 * seeds : seeds); seed++) {
    const { violations, seen } = await simulate(seed, modesOf(flags));
    const replay = `${commandOf(flags)} --seed ${seed}`;
    assertEquals(violations, [], `${violations}. Replay it with: ${replay}`);
    for (const what in seen) missing.delete(what);
  }
  assertEquals(missing.size, 0, `No seed led to ${[...missing]}`);
}
