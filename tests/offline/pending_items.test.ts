import { assertEquals, assertStrictEquals } from "@std/assert";
import * as z from "zod";
import type { Page } from "../../mod.ts";
import { collection, computed, handler, pattern } from "../../runner/builder/mod.ts";
import type { Person } from "../support/world.ts";
import { laptop } from "./laptop.ts";

const List = pattern({ name: "list", state: z.object({}) }, () => {
  const items = collection("items", { schema: z.object({ text: z.string() }) });
  return {
    items,
    pending: computed(() =>
      items.query()?.items.filter((item) => item.pending).map(({ id }) => id)
    ),
    put: handler(({ id, text }: { id: string; text: string }) => items.cell(id).set({ text })),
  };
});

for (const isServed of [false, true]) {
  Deno.test(`an item says whether it shows a pending write, whoever made that (served: ${isServed})`, async () => {
    await using world = await laptop([List], isServed);
    const { bob, space } = world;
    const { handlers } = await bob.client.createPiece(space, List, { id: "root" });
    for (const id of ["a", "b", "c"]) await handlers.put({ id, text: id });
    const watch = ({ client }: Person) => {
      const { collections, outputs } = client.piece<typeof List>(space);
      const queries = [client.collection(space, "root:items").query(), collections.items.query()];
      for (const live of [...queries, outputs.pending]) live.subscribe(() => {});
      const valueOf = <T>({ state }: { state: object }) => (state as { value: T }).value;
      const pages = () => queries.map((query) => valueOf<Page<unknown>>(query).items);
      return {
        pages,
        pending: () => [
          ...pages().map((items) => items.filter(({ pending }) => pending).map(({ id }) => id)),
          valueOf(outputs.pending),
        ],
      };
    };
    const other = await world.openTab();
    const views = [watch(bob), watch(other)];
    await world.idle();
    await bob.link.unplug();
    await other.link.unplug();
    handlers.put({ id: "b", text: "changed" });
    handlers.put({ id: "c", text: "new" });
    await world.clock.advance(100);
    for (const view of views) assertEquals(view.pending(), Array(3).fill(["b", "c"]));

    await world.kill(bob);
    await other.link.plugIn();
    await world.clock.advance(1_000);
    assertEquals(views[1].pending(), [[], [], []]);
    assertEquals(views[1].pages()[0][2], { id: "c", value: { text: "new" } });
  });
}

Deno.test("an acknowledgement unmarks its own item, and leaves a saved one the same object", async () => {
  await using world = await laptop([List]);
  const { bob, space } = world;
  const piece = await bob.client.createPiece(space, List, { id: "root" });
  const items = bob.client.collection(space, "root:items");
  await items.cell("a").set({ text: "a" });
  const query = items.query();
  for (const live of [query, piece.outputs.pending]) live.subscribe(() => {});
  const [saved] = (await query.get()).items;
  await bob.link.unplug();
  items.cell("b").set({ text: "b" });
  await world.idle();
  assertEquals([(await query.get()).items[1].pending, await piece.outputs.pending.get()], [true, [
    "b",
  ]]);
  await bob.link.plugIn();
  const [first, second] = (await query.get()).items;
  assertStrictEquals(first, saved);
  assertEquals([second, await piece.outputs.pending.get()], [
    { id: "b", value: { text: "b" } },
    [],
  ]);
});
