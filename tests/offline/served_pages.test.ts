import { assertEquals } from "@std/assert";
import * as z from "zod";
import { collection, handler, pattern } from "../../runner/builder/mod.ts";
import { record } from "../support/observe.ts";
import type { Person } from "../support/world.ts";
import { keptLaptop } from "./kept_laptop.ts";

const Desk = pattern({ name: "desk", state: z.object({}) }, () => {
  const tickets = collection("tickets", { schema: z.object({ n: z.number() }) });
  return { tickets, file: handler((numbers: number[]) => numbers.map((n) => tickets.add({ n }))) };
});

for (const isRegranted of [false, true]) {
  Deno.test(`a served page has what arrived after more(), offline (regranted: ${isRegranted})`, async () => {
    await using world = await keptLaptop([Desk], true);
    const { alice, space } = world;
    await world.quit(world.bob);
    world.patterns = [];
    const ticketsOf = ({ client }: Person) => client.piece<typeof Desk>(space).collections.tickets;
    const query = { orderBy: "n", limit: 2 } as const;
    const desk = await alice.client.createPiece<typeof Desk>(space, "desk", { id: "root" });
    await desk.handlers.file([2, 3, 4, 5, 6]);
    const bob = await world.online();
    const list = ticketsOf(bob).query(query);
    record(list);
    await list.more();
    if (isRegranted) {
      await alice.client.revokeSpaceAccess(space, bob.did);
      await world.idle();
      await alice.client.grantSpaceAccess(space, bob.did, "READ");
    }
    await desk.handlers.file([1]);
    await world.idle();
    await world.quit(bob);

    const kept = ticketsOf(await world.offline()).query(query);
    const numbers = ({ state } = kept) =>
      state.status === "ready" ? state.value.items.map(({ value }) => value.n) : state.status;
    record(kept);
    await world.idle();
    assertEquals(numbers(), [1, 2]);
    assertEquals((await kept.get()).next, (await ticketsOf(alice).query(query).get()).next);
    await kept.more();
    assertEquals(numbers(), [1, 2, 3, 4]);
  });
}
