import { Latch } from "./support/latch.ts";
import { fixture, SETTING } from "./support/rig.ts";
import { sampleDocument } from "./support/sample_document.ts";

for (const count of [1, 100, 1_000, 10_000]) {
  const group = `reconnect ${count} spaces (${SETTING})`;

  const watching = fixture(async (rig) => {
    const { owner, guest } = rig;
    const grants = { [guest.principal]: "READ" } as const;
    const spaces = await Promise.all(
      Array.from({ length: count }, () => owner.createSpace({ grants })),
    );
    await Promise.all(spaces.map((space) => owner.cell(space, "doc").set(sampleDocument())));
    const current = new Latch();
    const loaded = current.expect(count);
    for (const space of spaces) {
      guest.cell(space, "doc").subscribe((state) => {
        if (state.status === "ready" && !state.stale) current.count();
      });
    }
    await loaded;
    const tenth = spaces.filter((_, i) => i % 10 === 0);
    return { rig, current, edited: tenth.map((space) => owner.cell(space, "doc").key("n")) };
  });

  Deno.bench("0% changed, from the drop", { group, n: 5, warmup: 2 }, async (bench) => {
    const { rig, current } = await watching();
    bench.start();
    rig.drop();
    await current.expect(count);
    bench.end();
  });

  Deno.bench("10% changed, from the redial", { group, n: 5, warmup: 2 }, async (bench) => {
    const { rig, current, edited } = await watching();
    const resume = await rig.dropAndHold();
    await Promise.all(edited.map((cell) => cell.increment()));
    bench.start();
    resume();
    await current.expect(count);
    bench.end();
  });
}
