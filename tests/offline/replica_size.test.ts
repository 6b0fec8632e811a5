import { assert, assertEquals } from "@std/assert";
import { DeviceBatch } from "../../storage/device/device.ts";
import { advanceFence, revisionOf } from "../../storage/device/replica/revision_fence.ts";
import { record, shown } from "../support/observe.ts";
import type { Person } from "../support/world.ts";
import { keptLaptop, values } from "./kept_laptop.ts";

const KB = "x".repeat(1_000);

const sizeOf = (rows: Iterable<readonly [string, string | Uint8Array]>) =>
  [...rows].reduce((sum, [key, value]) => sum + key.length + value.length, 0);

const fill = ({ client }: Person, space: string, count: number) =>
  Promise.all(
    Array.from({ length: count }, (_, n) =>
      client.collection(space, "todos").cell(`${1_000 + n}`).set({ n, KB })),
  );

Deno.test("a fence refuses every revision but the latest", () => {
  const keys = new Set<string>();
  const conditions: string[][] = [];
  for (let revision = 0; revision < 1_060; revision++) {
    const batch = new DeviceBatch();
    advanceFence(batch, revision);
    assert(!batch.unless.some((key) => keys.has(key)));
    for (const [key, value] of batch.entries) value ? keys.add(key) : keys.delete(key);
    conditions.push(batch.unless);
    assertEquals(revisionOf([...keys]), revision + 1);
    if (revision % 32 < 30) continue;
    assert(conditions.every((unless) => unless.some((key) => keys.has(key))));
  }
});

Deno.test("small changes write little, a start reads little, and all is read back", async () => {
  await using world = await keptLaptop();
  const { bob, space, laptop } = world;
  await fill(bob, space, 600);
  const long = bob.client.cell<string[]>(space, "long");
  await long.set(new Array(200).fill(KB));
  await long.get();
  await bob.client.collection(space, "todos").query({ limit: 20 }).get();
  await bob.client.persisted();
  for (let i = 0; i < 20; i++) {
    const before = new Map(laptop.rows);
    await bob.client.collection(space, "todos").cell(`${1_000 + 30 * i}`).key("n").set(-1);
    await long.push(`${i}`);
    await bob.client.persisted();
    assert(sizeOf([...laptop.rows].filter(([key, text]) => before.get(key) !== text)) < 30_000);
  }
  await world.kill(bob);

  const { client, tab } = await world.offline();
  const { get } = tab!.store;
  let read = 0;
  tab!.store.get = async (keys) => {
    const rows = await get(keys);
    for (const row of rows) read += row?.length ?? 0;
    return rows;
  };
  const todos = client.collection<{ n: number }>(space, "todos");
  assertEquals((await todos.query({ limit: 20 }).get()).items.length, 20);
  assert(read > 20_000 && read < 200_000, `${read}`);
  assertEquals((await todos.query({ where: { n: -1 } }).get()).items.length, 20);
  assertEquals((await todos.query({ limit: 1_000 }).get()).items.length, 600);
  assertEquals((await client.cell<string[]>(space, "long").get())!.slice(218), ["18", "19"]);
});

Deno.test("a store at its limit drops the least recently used space", async () => {
  await using world = await keptLaptop();
  await world.kill(world.bob);
  const options = { deviceBytes: 30_000 };
  const first = await world.online(options);
  const spaces = [];
  for (let i = 0; i < 3; i++) spaces.push(await first.client.createSpace());
  for (const space of spaces.slice(0, 2)) {
    await first.client.cell(space, "note").set(KB.repeat(11));
    await first.client.persisted();
  }
  await world.quit(first);
  const second = await world.offline(options);
  await second.client.cell(spaces[0], "note").get();
  await second.link.plugIn();
  await second.client.cell(spaces[2], "note").set(KB.repeat(11));
  await world.quit(second);

  const { client } = await world.offline(options);
  const notes = spaces.map((space) => client.cell(space, "note"));
  notes.forEach(record);
  await world.idle();
  assertEquals(notes.map(({ state }) => state.status), ["ready", "loading", "ready"]);
});

Deno.test("a space that is larger than the limit is kept in part, and the outbox whole", async () => {
  await using world = await keptLaptop();
  const { alice, space, laptop } = world;
  await world.kill(world.bob);
  await fill(alice, space, 300);
  const tab = await world.online({ deviceBytes: 150_000 });
  await tab.client.collection(space, "todos").query({ limit: 300 }).get();
  await tab.link.unplug();
  tab.client.cell(space, "unsent").set(KB.repeat(200));
  await world.quit(tab);
  assert(sizeOf([...laptop.rows].filter(([key]) => key.startsWith("replica/"))) < 150_000);

  const { client } = await world.offline();
  const todos = client.collection(space, "todos").query({ limit: 300 });
  assertEquals((await todos.get()).incomplete, true);
  assert(values(todos).length > 50);
  assertEquals(await client.cell(space, "unsent").get(), KB.repeat(200));
});

for (const row of ["replica/state", "replica/head/", "replica/block/"]) {
  Deno.test(`damage to ${row} erases the replica, keeps the outbox, and heals`, async () => {
    await using world = await keptLaptop();
    const { bob, space, laptop } = world;
    await bob.client.cell(space, "note").get();
    await bob.link.unplug();
    bob.client.cell(space, "unsent").set("mine");
    await world.quit(bob);
    for (const key of laptop.rows.keys()) if (key.startsWith(row)) laptop.rows.set(key, "{?");

    const tab = await world.offline();
    const note = tab.client.cell(space, "note");
    record(note);
    await world.idle();
    assertEquals(shown(note), "loading");
    await tab.link.plugIn();
    await world.quit(tab);
    assertEquals(await world.stored("unsent"), "mine");
    assertEquals(await (await world.offline()).client.cell(space, "note").get(), "hello");
  });
}

Deno.test("on a full disk the replica gives its room to an unsent write", async () => {
  await using world = await keptLaptop();
  const { alice, bob, space, laptop } = world;
  await alice.client.cell(space, "long").set("x".repeat(20_000));
  await bob.client.cell(space, "long").get();
  await bob.client.persisted();
  await bob.link.unplug();
  laptop.capacity = laptop.text.length;
  const unsent = "y".repeat(5_000);
  bob.client.cell(space, "unsent").set(unsent).catch(() => {});
  await world.clock.advance(20_000);
  assertEquals([laptop.text.includes("xxx"), bob.client.device.state.status], [false, "ready"]);
  await world.kill(bob);
  await world.online();
  assertEquals(await world.stored("unsent"), unsent);
});
