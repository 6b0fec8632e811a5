import { assertEquals } from "@std/assert";
import * as z from "zod";
import { collection, handler, pattern } from "../../runner/builder/mod.ts";
import { World } from "../support/world.ts";

const Log = pattern({ name: "log", state: z.object({}) }, () => {
  const lines = collection<{ isCopy: boolean }>("lines");
  return {
    add: handler(() => lines.add({ isCopy: false })),
    copy: handler((id: string) => lines.cell(id).get() ? lines.add({ isCopy: true }) : ""),
  };
});

for (const isServed of [false, true]) {
  Deno.test(`ids sort in call order when an earlier call waits for a load (served: ${isServed})`, async () => {
    await using world = new World();
    world.patterns = [Log];
    if (isServed) world.serve([Log]);
    const [alice, bob] = [await world.join("alice"), await world.join("bob")];
    const space = await alice.client.createSpace({ grants: { [bob.did]: "WRITE" } });
    const hers = await alice.client.createPiece<typeof Log>(space, "log", { id: "root" });
    const [first, second] = [await hers.handlers.add(), await hers.handlers.add()];
    const { add, copy } = bob.client.piece<typeof Log>(space).handlers;
    // The piece itself is loaded only for the second round.
    for (const id of [first, second]) {
      const ids = await Promise.all([copy(id), add(), copy(id), add()]);
      assertEquals(ids, ids.toSorted());
    }
  });
}
