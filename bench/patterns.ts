import { spaceAccess } from "../runner/builder/mod.ts";
import { Runtime } from "../runner/runtime.ts";
import { Latch } from "./support/latch.ts";
import { Counter } from "./support/patterns.ts";
import { fixture, SETTING } from "./support/rig.ts";

const counter = fixture(async ({ owner }) => {
  const piece = await owner.createPiece(await owner.createSpace(), Counter);
  const state = owner.cell<{ n: number }>(piece.space, piece.id);
  const n = state.key("n");
  await state.get();
  return { piece, n };
});

for (const inFlight of [1, 100]) {
  const group = `1,000 writes, ${inFlight} in flight (${SETTING})`;
  const drive = (write: (n: number) => Promise<unknown>) =>
    Promise.all(Array.from({ length: inFlight }, async () => {
      for (let i = 0; i < 1_000 / inFlight; i++) await write(i);
    }));
  const options = { group, n: inFlight === 1 ? 10 : 100, warmup: inFlight === 1 ? 5 : 50 };

  Deno.bench("plain", { ...options, baseline: true }, async () => {
    const { n } = await counter();
    await drive((i) => n.set(i));
  });

  Deno.bench("by a handler", options, async () => {
    const { piece } = await counter();
    await drive(piece.handlers.set);
  });
}

const READERS = 100;

for (const total of [READERS, 10_000]) {
  const readers = fixture(async ({ owner, newStorage }) => {
    const runtime = new Runtime(await newStorage());
    const { principal } = runtime.storage;
    const grants = { [principal]: "READ" } as const;
    const spaces = await Promise.all(
      Array.from({ length: total / READERS }, () => owner.createSpace({ grants })),
    );
    const reported = new Latch();
    const runs = { count: 0 };
    for (let i = 0; i < total; i++) {
      const target = runtime.cell(spaces[i % spaces.length], "doc");
      runtime.computed(() => (runs.count++, spaceAccess(target))).sink(reported.count);
    }
    await runtime.storage.synced();
    const change = (act: Promise<void>) => Promise.all([act, reported.expect(READERS)]);
    return {
      runs,
      revoke: () => change(owner.revokeSpaceAccess(spaces[0], principal)),
      regrant: () => change(owner.grantSpaceAccess(spaces[0], principal, "READ")),
    };
  });

  const group = `revoke a space that ${READERS} computations read (${SETTING})`;
  Deno.bench(`among ${total} computations`, {
    group,
    n: 300,
    warmup: 100,
    baseline: total === READERS,
  }, async (bench) => {
    const { runs, revoke, regrant } = await readers();
    runs.count = 0;
    bench.start();
    await revoke();
    bench.end();
    if (runs.count !== READERS) throw new Error(`${runs.count} computations ran again`);
    await regrant();
  });
}
