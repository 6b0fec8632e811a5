import { assertEquals } from "@std/assert";
import { commandOf, modesOf, RUNS, runSeeds } from "../simulation/runs.ts";
import { simulate } from "../simulation/simulation.ts";

for (const [flags, seeds, expected] of RUNS) {
  const command = commandOf(flags);

  Deno.test(`the promises hold through ${seeds} seeds of ${command}`, async () => {
    await runSeeds(flags, seeds, expected);
  });

  Deno.test(`a seed of ${command} replays exactly`, async () => {
    assertEquals(await simulate(7, modesOf(flags)), await simulate(7, modesOf(flags)));
  });
}
