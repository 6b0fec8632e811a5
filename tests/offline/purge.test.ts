import { assert, assertEquals } from "@std/assert";
import { storeFailure } from "../../storage/device/store/store_errors.ts";
import { record, shown } from "../support/observe.ts";
import { keptLaptop } from "./kept_laptop.ts";

const DAY = 86_400_000;

/** Bob's tab shows the note, which is on the disk. */
async function withNote() {
  const world = await keptLaptop();
  const { alice, bob, space, laptop } = world;
  const note = bob.client.cell(space, "note");
  record(note);
  await world.idle();
  await bob.client.persisted();
  const isOnDisk = () => laptop.text.includes("hello");
  assert(isOnDisk());
  const revoke = () => alice.client.revokeSpaceAccess(space, bob.did).then(() => world.idle());
  /** What a new tab without the network shows of the note. */
  const afterRestart = async () => {
    const tab = await world.offline();
    const cell = tab.client.cell(space, "note");
    record(cell);
    await world.idle();
    const value = shown(cell);
    await world.quit(tab);
    return value;
  };
  return Object.assign(world, { note, isOnDisk, revoke, afterRestart });
}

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

Deno.test("a grant replaces a remembered denial, which an online start never shows", async () => {
  await using world = await withNote();
  const { alice, bob, space } = world;
  await world.revoke();
  await world.quit(bob);
  await alice.client.grantSpaceAccess(space, bob.did, "READ");
  const offline = await world.offline({ admissionNotice: false });
  record(offline.client.cell(space, "note"));
  const online = await world.online();
  assertEquals([await online.client.cell(space, "note").get(), online.events], ["hello", []]);
  await offline.link.plugIn();
  assertEquals(offline.events, ["lost", "restored"]);
  assertEquals(await world.afterRestart(), "hello");
});

Deno.test("an offline tab drops a space that another has been denied", async () => {
  await using world = await withNote();
  const other = await world.offline();
  const [note, spaces] = [other.client.cell(world.space, "note"), other.client.spaces()];
  assertEquals([await note.get(), (await spaces.get({ fresh: false })).length], ["hello", 1]);
  await world.revoke();
  assertEquals([shown(note), shown(spaces), other.events], ["denied", [], ["lost"]]);
});

// With no room, the tab drops the record of the denial before it stores anything.
for (const deviceBytes of [undefined, 100]) {
  Deno.test(`a frozen tab does not write a purged space back (deviceBytes: ${deviceBytes})`, async () => {
    await using world = await withNote();
    const frozen = await world.online({ deviceBytes });
    record(frozen.client.cell(world.space, "note"));
    await world.idle();
    await world.alice.client.cell(world.space, "note").set("hello again");
    await world.idle();
    frozen.tab!.pipe.hold();
    await frozen.link.unplug();
    await world.revoke();
    let wasOnDisk = false;
    world.laptop.onWrite = () => wasOnDisk ||= world.isOnDisk();
    const persisted = frozen.client.persisted();
    await world.idle();
    await frozen.tab!.pipe.release();
    await persisted;
    assertEquals(wasOnDisk, false);
    if (!deviceBytes) assertEquals(frozen.events, ["lost"]);
  });
}

for (const fault of ["fails", "hangs"]) {
  Deno.test(`a store that ${fault} lets the event fire, and is erased when it works`, async () => {
    await using world = await withNote();
    const { bob, laptop } = world;
    if (fault === "fails") laptop.failure = storeFailure("device");
    else bob.tab!.pipe.hold();
    await world.revoke();
    assertEquals([shown(world.note), bob.events.length], ["denied", fault === "fails" ? 1 : 0]);
    await world.clock.advance(5_000);
    assertEquals(bob.events, ["lost"]);
    laptop.failure = undefined;
    await bob.tab!.pipe.release();
    await world.clock.advance(5_000);
    assertEquals([world.isOnDisk(), await world.afterRestart()], [false, "denied"]);
  });
}

Deno.test("spaces that were revoked or deleted meanwhile are erased, though no app opens them", async () => {
  await using world = await withNote();
  const { alice, bob, laptop } = world;
  const others = { deleted: bob.did, staying: bob.did, public: "*" };
  const spaces: Record<string, string> = {};
  for (const [name, grantee] of Object.entries(others)) {
    spaces[name] = await alice.client.createSpace({ grants: { [grantee]: "READ" } });
    await alice.client.cell(spaces[name], "note").set(`${name} note`);
    await bob.client.cell(spaces[name], "note").get();
  }
  await world.quit(bob);
  await world.revoke();
  await alice.client.deleteSpace(spaces.deleted);
  const { link } = await world.online();
  const kept = ["hello", "deleted note", "staying note", "public note"];
  assertEquals(kept.filter((text) => laptop.text.includes(text)), kept.slice(2));
  assert(!JSON.stringify(link.sent).includes(spaces.staying), "a listed space is not opened");
  await alice.client.revokeSpaceAccess(spaces.staying, bob.did);
  await world.idle();
  assert(!laptop.text.includes("staying note") && !laptop.text.includes(spaces.staying));
});

Deno.test("a tab that is denied already erases what another kept between a regrant and a revoke", async () => {
  await using world = await withNote();
  const { alice, bob, space } = world;
  await world.revoke();
  await bob.link.unplug();
  await alice.client.grantSpaceAccess(space, bob.did, "READ");
  const other = await world.online();
  await other.client.cell(space, "note").get();
  await world.quit(other);
  assert(world.isOnDisk());
  await world.revoke();
  await bob.link.plugIn();
  assertEquals([world.isOnDisk(), bob.events], [false, ["lost"]]);
});

Deno.test("a revoke erases before the event on a disk that has no room for other changes", async () => {
  await using world = await withNote();
  const { bob, laptop } = world;
  const own = await bob.client.createSpace();
  await bob.client.persisted();
  laptop.capacity = laptop.text.length;
  await bob.client.cell(own, "long").set("x".repeat(5_000));
  let wasOnDisk: boolean | undefined;
  bob.client.addEventListener("spaceaccesslost", () => wasOnDisk = world.isOnDisk());
  await world.revoke();
  assertEquals(wasOnDisk, false);
});

Deno.test("a server with another audience has the replica dropped", async () => {
  await using world = await withNote();
  await world.quit(world.bob);
  const tab = await world.online({
    prepare(link) {
      link.tamperDown = (message) =>
        message.type === "hello" ? { ...message, audience: world.alice.did } : message;
    },
  });
  await world.quit(tab);
  assertEquals([world.isOnDisk(), await world.afterRestart()], [false, "loading"]);
});

Deno.test("what only an owner may see is not kept", async () => {
  await using world = await keptLaptop();
  const { bob, laptop } = world;
  const space = await bob.client.createSpace();
  await bob.client.createInvite(space);
  const [{ id }] = await bob.client.spaceInvites(space).get();
  await bob.client.cell(space, "note").set("an owner's note");
  await bob.client.persisted();
  assertEquals([laptop.text.includes(id), laptop.text.includes("an owner's note")], [false, true]);
});

Deno.test("past timing.offline a running tab shows content as loading, and keeps its writes", async () => {
  await using world = await withNote();
  const { bob, space, note, clock } = world;
  await bob.link.unplug();
  bob.client.cell(space, "unsent").set("mine");
  clock.skew += 6 * DAY;
  await clock.advance(60_000);
  assertEquals(shown(note), "hello");
  // Setting the clock back gains no time.
  clock.skew -= 5 * DAY;
  await clock.advance(60_000);
  clock.skew += DAY;
  await clock.advance(60_000);
  assertEquals([shown(note), world.isOnDisk(), bob.events], ["loading", false, []]);
  assert(world.laptop.text.includes("mine"));
  await bob.link.plugIn();
  await world.quit(bob);
  assertEquals([await world.stored("unsent"), await world.afterRestart()], ["mine", "hello"]);
});

Deno.test("a connection that died during a long sleep does not renew the time away", async () => {
  await using world = await withNote();
  const { bob, note, clock } = world;
  // The next count comes before the connection is found dead.
  await clock.advance(55_000);
  bob.link.blocked = true;
  bob.link.wire.down.hold();
  clock.skew += 8 * DAY;
  await clock.advance(120_000);
  assertEquals([shown(note), world.isOnDisk(), bob.events], ["loading", false, []]);
});

for (const cure of ["the clock is put right", "the server answers"]) {
  Deno.test(`a start with the clock set back hides what is kept until ${cure}`, async () => {
    await using world = await withNote();
    const { clock, space } = world;
    await world.quit(world.bob);
    clock.skew -= DAY;
    assertEquals([await world.afterRestart(), world.isOnDisk()], ["loading", true]);
    const tab = await world.offline();
    if (cure === "the server answers") {
      await tab.link.plugIn();
      await world.quit(tab);
      return assertEquals(await world.afterRestart(), "hello");
    }
    const note = tab.client.cell(space, "note");
    record(note);
    await clock.advance(60_000);
    assertEquals(shown(note), "loading");
    clock.skew += DAY;
    await clock.advance(60_000);
    assertEquals(shown(note), "hello");
  });
}

Deno.test("with the clock set back, the time for which clients run still uses up the time away", async () => {
  await using world = await withNote();
  world.options = { timing: { offline: 400_000 } };
  await world.restart();
  await world.quit(world.bob);
  world.clock.skew -= DAY;
  for (const staysOnDisk of [true, false]) {
    const tab = await world.offline();
    await world.clock.advance(250_000);
    await world.kill(tab);
    assertEquals(world.isOnDisk(), staysOnDisk);
  }
});

for (const [days, expected] of [[6, "hello"], [8, "loading"]] as const) {
  Deno.test(`a start ${days} days after the last contact shows ${expected}`, async () => {
    await using world = await withNote();
    await world.quit(world.bob);
    world.clock.skew += days * DAY;
    assertEquals([await world.afterRestart(), world.isOnDisk()], [expected, expected === "hello"]);
  });
}

Deno.test("the server sets the time away, and contact renews it", async () => {
  await using world = await withNote();
  world.options = { timing: { offline: 30_000 } };
  await world.restart();
  await world.clock.advance(90_000);
  await world.kill(world.bob);
  assertEquals(await world.afterRestart(), "hello");
  await world.clock.advance(30_000);
  assertEquals(await world.afterRestart(), "loading");
});

for (const start of ["offline", "online"] as const) {
  Deno.test(`a restored server drops what is kept, with spacereset (starting ${start})`, async () => {
    await using world = await withNote();
    const { alice, bob, space, laptop } = world;
    await bob.client.cell(space, "closed").set("from before the restore");
    await world.quit(bob);
    const tab = await world[start]({
      prepare(link) {
        link.blocked = start === "offline";
        link.tamperDown = (message) =>
          message.type === "hello" ? { ...message, generation: "restored" } : message;
      },
    });
    const resets: unknown[] = [];
    tab.client.addEventListener("spacereset", (event) => resets.push(event.space));
    record(tab.client.cell(space, "note"));
    await alice.client.synced();
    await tab.link.plugIn();
    await world.quit(tab);
    assertEquals([resets, laptop.text.includes("from before")], [[space], false]);
    assertEquals(await world.afterRestart(), "hello");
  });
}

Deno.test("a tab that keeps no replica erases what was kept during a grant that it missed", async () => {
  await using world = await keptLaptop();
  const { alice, bob, space } = world;
  await world.quit(bob);
  const tab = await world.openTab();
  record(tab.client.cell(space, "note"));
  await alice.client.revokeSpaceAccess(space, bob.did);
  await world.idle();
  await tab.link.unplug();
  await alice.client.grantSpaceAccess(space, bob.did, "WRITE");
  const keeping = await world.online();
  await keeping.client.cell(space, "note").get();
  await world.quit(keeping);
  assert(world.laptop.text.includes("hello"));
  await alice.client.revokeSpaceAccess(space, bob.did);
  await tab.link.plugIn();
  assert(!world.laptop.text.includes("hello"));
});
