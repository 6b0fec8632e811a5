import { assert, assertEquals } from "@std/assert";
import { record, shown } from "../support/observe.ts";
import { keptLaptop } from "./kept_laptop.ts";

Deno.test("a restart without the network shows cells and queries as stale, and takes edits", async () => {
  await using world = await keptLaptop();
  const { alice, bob, space } = world;
  await alice.client.collection(space, "todos").add({ n: 1 });
  await bob.client.cell(space, "note").get();
  const page = await bob.client.collection(space, "todos").query().get();
  await world.quit(bob);

  const tab = await world.offline();
  const note = tab.client.cell<string>(space, "note");
  assertEquals(await tab.client.collection(space, "todos").query().get(), page);
  await note.get();
  assertEquals(note.state, { status: "ready", value: "hello", stale: true, pending: false });
  const edit = note.update((text) => `${text}!`);
  assertEquals(shown(note), "hello!");
  await tab.link.plugIn();
  await edit;
  assertEquals(await world.stored("note"), "hello!");
});

Deno.test("a revoke erases the space before the event, and shows as denied offline", async () => {
  await using world = await keptLaptop();
  const { alice, bob, space, laptop } = world;
  record(bob.client.cell(space, "note"));
  await world.idle();
  await bob.client.persisted();
  assert(laptop.text.includes("hello") && laptop.text.includes(space));
  let atEvent = "";
  bob.client.addEventListener("spaceaccesslost", () => atEvent = laptop.text);
  await alice.client.revokeSpaceAccess(space, bob.did);
  await world.idle();
  assertEquals([!!atEvent, atEvent.includes("hello"), atEvent.includes(space)], [
    true,
    false,
    false,
  ]);
  await world.quit(bob);

  const note = (await world.offline()).client.cell(space, "note");
  record(note);
  await world.idle();
  assertEquals(note.state.status, "denied");
});
