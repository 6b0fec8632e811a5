import { assertEquals } from "@std/assert";
import { otherOf, probed } from "../support/probe.ts";

Deno.test("a sender who never pauses does not keep loaded a space that they have done with", async () => {
  await using world = await probed({
    served: true,
    handle: ({ state }, far) => far ? otherOf(state).key("n").get() : state.key("n").increment(),
  });
  await world.clock.advance(61_000);
  const keepSending = async (periods: number) => {
    for (let i = 0; i < periods; i++) {
      await world.clock.advance(30_000);
      await world.hers.handlers.run(false);
    }
    await world.idle();
    return world.server!.stats.sessions;
  };
  assertEquals(await world.hers.handlers.run(true), 7);
  const holding = await keepSending(3);
  assertEquals(holding - await keepSending(10), 1);
  assertEquals(await world.alice.client.cell(world.space, "root").key("n" as never).get(), 13);
});
