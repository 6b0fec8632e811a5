import { fixture, SETTING } from "./support/rig.ts";

const refused = fixture(async ({ owner, guest }) => {
  const space = await owner.createSpace();
  await guest.spaceAccess(space).get();
  return () => guest.retrySpaceAccess(space);
});

for (const calls of [1, 100, 10_000]) {
  const group = `retry a refused space ${calls} times (${SETTING})`;

  Deno.bench("as one burst, shared", { group, baseline: true }, async (bench) => {
    const retry = await refused();
    bench.start();
    await Promise.all(Array.from({ length: calls }, retry));
    bench.end();
  });

  // Through the client, the only way not to share is to wait for each answer.
  Deno.bench("one after another, unshared", { group, n: 3, warmup: 1 }, async (bench) => {
    const retry = await refused();
    bench.start();
    for (let i = 0; i < calls; i++) await retry();
    bench.end();
  });
}
