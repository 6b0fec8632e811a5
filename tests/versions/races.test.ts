import { assert, assertEquals } from "@std/assert";
import * as fc from "fast-check";
import { record, shown, track } from "../support/observe.ts";
import { seeded } from "../support/property.ts";
import { World } from "../support/world.ts";
import { Board, BoardV1 } from "./boards.ts";

const step = fc.record({
  /** Client 0 has the old schema. */
  who: fc.nat(2),
  does: fc.constantFrom("increment", "update", "push", "push", "migrate", "unplug", "plugIn"),
  pause: fc.constantFrom(0, 0, 3, 40),
});

Deno.test("racing clients of two versions leave what their acknowledged writes add up to", async () => {
  const fates = new Set<string>();
  const race = fc.asyncProperty(fc.array(step, { minLength: 8, maxLength: 20 }), async (steps) => {
    await using world = await World.shared("WRITE");
    const { space } = world;
    const people = [world.alice, world.bob, await world.join("bob")];
    const old = world.alice.client.cell(space, "board", { schema: BoardV1 });
    const boards = people.map(({ client }) => client.cell(space, "board", { schema: Board }));
    await old.set({ euros: 1, notes: [] });
    boards.forEach(record);
    await world.idle();
    let ticks = 0;
    world.latency = () => ticks++ * 7 % 11;

    const writes = [];
    for (const [i, { who, does, pause }] of steps.entries()) {
      const [board, text] = [boards[who], `${who}:${i}`];
      const amount = who === 0 ? old.key("euros") : board.key("cents");
      if (does === "unplug" || does === "plugIn") await people[who].link[does]();
      else if (does === "migrate") {
        const migration = people[who].client.transact(space, (tx) => {
          const cell = tx.cell("board", { schema: Board });
          cell.set(cell.get()!);
        });
        writes.push({ who: -1, cents: 0, fate: track<unknown>(migration) });
      } else if (does === "push") {
        const push = who
          ? board.key("cards").push({ text, votes: 0 })
          : old.key("notes").push(text);
        writes.push({ who, cents: 0, text, fate: track<unknown>(push) });
      } else {
        const write = does === "update" ? amount.update((n) => n! + 1) : amount.increment();
        writes.push({ who, cents: who ? 1 : 100, fate: track<unknown>(write) });
      }
      if (pause) await world.clock.advance(pause);
    }
    for (const { link } of people) await link.plugIn();
    await world.clock.advance(60_000);

    for (const { who, fate } of writes) {
      const outcome = fate.error?.code ?? fate.status;
      assert(outcome === "resolved" || (who === 0 && outcome === "outdated"), outcome);
      if (who === 0) fates.add(outcome);
    }
    const applied = writes.filter(({ fate }) => fate.status === "resolved");
    const board = (await boards[0].get())!;
    assertEquals(board.cents, applied.reduce((sum, { cents }) => sum + cents, 100));
    for (const who of [0, 1, 2]) {
      const pushed = applied.flatMap((write) => write.who === who && write.text || []);
      const found = board.cards.map(({ text }) => text).filter((text) => text[0] === `${who}`);
      assertEquals(found, who ? pushed : pushed.reverse());
      assertEquals(shown(boards[who]), board);
    }
  });
  await fc.assert(race, seeded(12));
  assertEquals([...fates].sort(), ["outdated", "resolved"]);
});
