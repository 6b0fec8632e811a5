// A twentieth of each mode's seeds. tests/processes/simulation.e2e.ts runs them all.
import { commandOf, RUNS, runSeeds } from "./runs.ts";

for (const [flags, all] of RUNS) {
  const seeds = Math.ceil(all / 20);
  Deno.test(`the promises hold through ${seeds} seeds of ${commandOf(flags)}`, async () => {
    await runSeeds(flags, seeds);
  });
}
