import { assertEquals } from "@std/assert";
import { keptLaptop } from "../offline/kept_laptop.ts";
import { early } from "../offline/laptop.ts";
import type { Person } from "../support/world.ts";
import { follow, shownBy } from "./support.ts";

/** Alice has added two open tasks, and Bob's device has kept their count. */
async function keptCount() {
  const world = await keptLaptop();
  const tasksOf = ({ client }: Person) => client.collection(world.space, "tasks");
  const countOf = (person: Person) => tasksOf(person).count({ by: "status" });
  for (const id of ["a", "b"]) await tasksOf(world.alice).cell(id).set({ status: "open" });
  follow(countOf(world.bob));
  await Promise.all([countOf(world.bob).get(), tasksOf(world.bob).cell("a").get()]);
  return Object.assign(world, { tasksOf, countOf });
}

Deno.test("a kept count shows offline, with the writes that the device has yet to send", async () => {
  await using world = await keptCount();
  const { tasksOf, countOf } = world;
  await world.quit(world.bob);
  const first = await world.offline();
  const count = countOf(first);
  const shown = follow(count);
  await Promise.all([count.get(), tasksOf(first).cell("a").get()]);
  tasksOf(first).add({ status: "new" }).catch(() => {});
  tasksOf(first).cell("a").delete().catch(() => {});
  await world.idle();
  assertEquals(shown(), ["loading", "open:2", "new:1 open:2?", "new:1 open:1?"]);
  await world.quit(first);

  const second = await world.offline();
  const later = follow(countOf(second));
  tasksOf(second).cell("a").subscribe(() => {});
  await world.idle();
  assertEquals(later().at(-1), "new:1 open:1?");
  await second.link.plugIn();
  assertEquals(later(), ["new:1 open:1"]);
});

Deno.test("a write that was applied, and is still on the device, is counted once by the next tab", async () => {
  await using world = await keptCount();
  const { bob, tasksOf, countOf } = world;
  const other = await world.online();
  const shown = follow(countOf(other));
  await world.idle();
  world.faults.onDurable = () => bob.link.wire.mute();
  tasksOf(bob).add({ status: "open" }).catch(() => {});
  await world.clock.advance(500);
  world.faults.onDurable = undefined;
  assertEquals(shown().filter((it) => it !== "open:3?").slice(-2), ["open:2", "open:3"]);
  await world.kill(bob);
  await world.quit(other);
  const next = await world.offline();
  const later = follow(countOf(next));
  await world.idle();
  await next.link.plugIn();
  assertEquals(later(), ["loading", "open:3"]);
});

Deno.test("an offline tab does not add a write to a kept count that has it already", async () => {
  await using world = await keptCount();
  const { bob, tasksOf, countOf } = world;
  const [other, behind] = [await world.online(), await world.online()];
  follow(countOf(other));
  await behind.client.cell(world.space, "note").get();
  await behind.link.unplug();
  world.faults.onDurable = () => bob.link.wire.mute();
  tasksOf(bob).add({ status: "open" }).catch(() => {});
  await world.clock.advance(500);
  await other.client.persisted();
  await world.clock.advance(500);
  const shown = follow(countOf(behind));
  await world.idle();
  world.faults.onDurable = undefined;
  await behind.link.plugIn();
  assertEquals([...new Set(shown().map((it) => it.replace("?", "")))], ["loading", "open:3"]);
});

Deno.test("a revoke erases a kept count", async () => {
  await using world = await keptCount();
  await world.alice.client.revokeSpaceAccess(world.space, world.bob.did);
  await world.idle();
  await world.quit(world.bob);
  const shown = follow(world.countOf(await world.offline()));
  await world.idle();
  assertEquals(shown().filter((it) => it !== "loading"), ["denied"]);
});

Deno.test("a count in a space that is being made offline starts from nothing", async () => {
  await using world = await keptLaptop();
  const { client } = await world.offline();
  const space = await early<string>((onPending) => client.createSpace({ onPending }));
  const tasks = client.collection(space, "tasks");
  const count = tasks.count();
  follow(count);
  tasks.add({}).catch(() => {});
  await world.idle();
  assertEquals(shownBy(count.state), "1?");
});
