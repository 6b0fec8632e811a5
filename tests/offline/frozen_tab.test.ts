import { assert, assertEquals } from "@std/assert";
import { storeFailure } from "../../storage/device/store/store_errors.ts";
import { record } from "../support/observe.ts";
import { laptop } from "./laptop.ts";

type Laptop = Awaited<ReturnType<typeof laptop>>;

/** Opens a tab that is sent the note, and freezes before it has stored any. Returns what wakes it. */
async function freezeWithNote(world: Laptop) {
  world.laptop.failure = storeFailure("device");
  const frozen = await world.openTab({ persist: true });
  assertEquals(await frozen.client.cell(world.space, "note").get({ fresh: true }), "hello");
  frozen.clock.sleep();
  frozen.link.wire.mute();
  frozen.tab!.pipe.hold();
  world.laptop.failure = undefined;
  assert(!world.laptop.text.includes("hello"));
  /** Resolves with whether the note, or the name of its space, was ever on the disk. */
  return async () => {
    let wasStored = false;
    world.laptop.onWrite = () =>
      wasStored ||= ["hello", world.space].some((it) => world.laptop.text.includes(it));
    const persisted = frozen.client.persisted();
    await world.idle();
    await frozen.tab!.pipe.release();
    await persisted;
    return wasStored;
  };
}

Deno.test("a frozen tab stores its copy on waking if nothing was revoked", async () => {
  await using world = await laptop();
  const wake = await freezeWithNote(world);
  assertEquals([await wake(), world.laptop.text.includes("hello")], [true, true]);
});

for (const eraser of ["opened earlier", "opened later", "can't read the store"]) {
  Deno.test(`a frozen tab stores no first copy of a space erased by a tab that ${eraser}`, async () => {
    await using world = await laptop();
    const { alice, bob, space } = world;
    if (eraser !== "opened earlier") await world.kill(bob);
    const wake = await freezeWithNote(world);
    if (eraser === "can't read the store") world.laptop.rows.set("failed/row", "{");
    const tab = eraser === "opened earlier" ? bob : await world.openTab();
    record(tab.client.cell(space, "note"));
    await alice.client.revokeSpaceAccess(space, bob.did);
    await world.idle();
    assertEquals(tab.events, ["lost"]);
    await world.kill(tab);
    assertEquals(await wake(), false);

    await alice.client.grantSpaceAccess(space, bob.did, "READ");
    const next = await world.openTab({ persist: true });
    record(next.client.cell(space, "note"));
    await world.idle();
    await next.client.persisted();
    assert(world.laptop.text.includes("hello"));
  });
}

for (const persist of [false, true]) {
  Deno.test(`a second denial stops a tab that froze during the grant before it (persist: ${persist})`, async () => {
    await using world = await laptop();
    const { alice, bob, space } = world;
    await world.kill(bob);
    const tab = await world.openTab({ persist });
    record(tab.client.cell(space, "note"));
    await alice.client.revokeSpaceAccess(space, bob.did);
    await world.idle();
    await tab.link.unplug();
    await alice.client.grantSpaceAccess(space, bob.did, "READ");
    const wake = await freezeWithNote(world);
    await alice.client.revokeSpaceAccess(space, bob.did);
    await tab.link.plugIn();
    await tab.client.persisted();
    await world.kill(tab);
    assertEquals(await wake(), false);
  });
}

Deno.test("a tab that is frozen while it erases fires the event only afterwards", async () => {
  await using world = await laptop();
  const { alice, bob, space } = world;
  await world.kill(bob);
  const keeper = await world.openTab({ persist: true });
  await keeper.client.cell(space, "note").get({ fresh: true });
  await keeper.client.persisted();
  await world.kill(keeper);
  const tab = await world.openTab();
  record(tab.client.cell(space, "note"));
  await world.clock.advance(1_000);
  const isOnDisk = () => world.laptop.text.includes("hello");
  const atEvent: boolean[] = [];
  tab.client.addEventListener("spaceaccesslost", () => atEvent.push(isOnDisk()));

  // The store takes 100 ms for a call, and the tab freezes during the first.
  world.laptop.latency = () => 50;
  await alice.client.revokeSpaceAccess(space, bob.did);
  await world.idle();
  tab.clock.sleep();
  tab.tab!.pipe.hold();
  await world.clock.advance(8_000);
  const wasOnDisk = isOnDisk();
  tab.clock.wake();
  await world.idle();
  tab.tab!.pipe.release();
  await world.clock.advance(1_000);
  assertEquals([wasOnDisk, atEvent, tab.client.device.state.error], [true, [false], undefined]);
});
