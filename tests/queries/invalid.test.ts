import { assertEquals, assertRejects } from "@std/assert";
import * as z from "zod";
import { type Page, ValidationError } from "../../mod.ts";
import { collection, computed, handler, pattern } from "../../runner/builder/mod.ts";
import { World } from "../support/world.ts";

const Booking = z.object({ seat: z.number(), name: z.string() });

const idsIn = ({ items, invalid }: Page<unknown>) =>
  [items, invalid].map((list) => list?.map(({ id }) => id).join(""));

/** Bookings a to e, of which a, b and d do not fit. */
async function withBookings(world: World) {
  const { client } = await world.join("alice");
  const space = await client.createSpace();
  const stored = client.collection(space, "bookings");
  await Promise.all(
    [..."abcde"].map((id, seat) => stored.cell(id).set({ seat, name: "abd".includes(id) || id })),
  );
  return { client, space, bookings: client.collection(space, "bookings", { schema: Booking }) };
}

Deno.test("items that do not fit are listed beside the page, which can be continued and repaired", async () => {
  await using world = new World();
  const { bookings } = await withBookings(world);
  const query = { orderBy: "seat", limit: 2 } as const;
  const list = bookings.query(query);
  const first = await list.get();
  assertEquals(idsIn(first), ["", "ab"]);
  const { code, path } = first.invalid![0].error;
  assertEquals([code, path], ["schema", ["name"]]);
  assertEquals(idsIn(await bookings.query({ ...query, after: first.next }).get()), ["c", "d"]);
  await list.more();
  assertEquals(idsIn(await list.get()), ["c", "abd"]);
  await Promise.all([..."abd"].map((id) => bookings.cell(id).set({ seat: 0, name: id })));
  assertEquals(idsIn(await list.get({ fresh: true })), ["abdc", undefined]);
});

const Hall = pattern({ name: "hall", state: z.object({}) }, () => {
  const bookings = collection("bookings", { schema: Booking, of: "space" });
  const page = computed(() => bookings.query({ orderBy: "seat", limit: 2 }));
  return {
    page,
    more: handler(() => page.get()?.more()),
    book: handler((seat: number) =>
      bookings.query({ where: { seat } })?.items.length === 0 && !!bookings.add({ seat, name: "" })
    ),
    clear: handler(() => {
      for (const { id } of bookings.query()?.invalid ?? []) bookings.cell(id).delete();
    }),
  };
});

for (const served of [false, true]) {
  const where = served ? "served" : "on the client";
  Deno.test(`an output lists items that do not fit, and a handler can't overlook them, ${where}`, async () => {
    await using world = new World();
    if (served) world.serve([Hall]);
    else world.patterns = [Hall];
    const { client, space } = await withBookings(world);
    const { outputs: { page }, handlers } = await client.createPiece(space, Hall);
    page.subscribe(() => {});
    const shown = async () => idsIn((await page.get({ fresh: true }))!);
    assertEquals(await shown(), ["", "ab"]);
    await handlers.more();
    assertEquals(await shown(), ["c", "abd"]);
    await assertRejects(() => handlers.book(0), ValidationError, 'Item "a"');
    assertEquals([await handlers.book(2), await handlers.book(9)], [false, true]);
    await handlers.clear();
    assertEquals(await handlers.book(0), true);
  });
}
