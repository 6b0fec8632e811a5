import { assertEquals, assertRejects } from "@std/assert";
import { LimitError } from "../../mod.ts";
import { World } from "../support/world.ts";

Deno.test("pendingWrites refuses the one write too many", async () => {
  await using world = await World.shared("WRITE");
  const { bob: { client, thread }, space } = world;
  const count = client.cell(space, "count");
  thread.toWorker.hold();
  for (let i = 0; i < 250_000; i++) count.increment();
  assertEquals((await assertRejects(() => count.increment(), LimitError)).code, "pendingWrites");
  assertEquals(client.connection.state.pendingWrites, 250_000);
});
