import { assertEquals } from "@std/assert";
import { converge } from "../text/converge/run.ts";

const SEEDS = 25;

Deno.test(`five editors converge through ${SEEDS} seeds of faults, compaction and revokes`, async () => {
  const missing = new Set([
    ...["drop", "lost replies", "crash", "store full", "lowering", "revoke"],
    ...["edit offline", "start offline", "edit rejected", "edit in failedWrites"],
    ...["compaction m", "compaction w", "history far above the stored size"],
  ]);
  // A change to the product changes what a seed leads to, so it goes on until all of that has happened.
  for (let seed = 0; seed < (missing.size > 0 ? 10 * SEEDS : SEEDS); seed++) {
    for (const what of await converge(seed)) missing.delete(what);
  }
  assertEquals([...missing], [], "No seed led to these");
});
