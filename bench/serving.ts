import { Identity } from "../mod.ts";
import { viewName } from "../protocol/document/document_name.ts";
import { Latch } from "./support/latch.ts";
import type { Counter } from "./support/patterns.ts";
import { servedRig, SETTING } from "./support/served_rig.ts";
import { drive, once, thin, WAYS } from "./support/served_writes.ts";

for (const inFlight of [1, 100]) {
  for (const [name, way] of Object.entries(WAYS)) {
    Deno.bench(name, {
      group: `1,000 durable writes, ${inFlight} in flight (${SETTING})`,
      n: inFlight === 1 ? 3 : 30,
      warmup: inFlight === 1 ? 2 : 20,
      baseline: name === "plain",
    }, async () => await drive(await way(), { total: 1_000, inFlight }));
  }
}

for (const [demanding, members] of [[1, 100], [10, 100], [100, 100], [10, 1_000], [10, 10_000]]) {
  const audience = once(async () => {
    const [rig, { client }] = [await servedRig(), await thin()];
    const storages = await Promise.all(Array.from({ length: demanding }, rig.newStorage));
    const idle = await Promise.all(Array.from({ length: members - demanding }, Identity.generate));
    const principals = [
      ...storages.map(({ principal }) => principal),
      ...idle.map(({ did }) => did),
    ];
    const space = await client.createSpace({
      grants: Object.fromEntries(principals.map((did) => [did, "READ" as const])),
    });
    const piece = await client.createPiece<typeof Counter>(space, "counter");
    const shown = new Latch();
    const loaded = shown.expect(demanding);
    for (const storage of storages) {
      storage.open(space).observe(viewName("output", piece.id, "own"), shown.count);
    }
    await loaded;
    return () => Promise.all([shown.expect(demanding), piece.handlers.next()]);
  });

  Deno.bench(`${demanding} demanding, of ${members} members`, {
    group: `an event, until each demander has their own new value (${SETTING})`,
    n: 300,
    warmup: 200,
    baseline: demanding === 10 && members === 100,
  }, async () => void await (await audience())());
}
