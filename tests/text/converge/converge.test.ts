// tests/processes/text.e2e.ts runs more seeds, and `deno task simulate:text` any number.
import { converge } from "./run.ts";

for (const seed of [0, 1]) {
  Deno.test(`five editors converge through faults, with seed ${seed}`, async () => {
    await converge(seed, { steps: 30 });
  });
}
