import { assert, assertEquals } from "@std/assert";
import { simulate } from "./simulation.ts";

Deno.test("promises 1 to 7 hold through 300 seeds of faults", async () => {
  const happened = new Set<string>();
  for (let seed = 0; seed < 300; seed++) {
    const { violations, seen } = await simulate(seed);
    assertEquals(
      violations,
      [],
      `${violations}. Replay it with: deno task simulate --seed ${seed}`,
    );
    for (const what in seen) happened.add(what);
  }
  for (
    const what of [
      "access restored",
      "write applied",
      "write rejected",
      "write unknown",
      "store lost",
    ]
  ) {
    assert(happened.has(what), `No seed led to ${what}`);
  }
});

Deno.test("a seed replays exactly", async () => {
  assertEquals(await simulate(7), await simulate(7));
});
