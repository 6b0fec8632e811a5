import { assert, assertEquals, assertRejects } from "@std/assert";
import { ClosedError, StoreError } from "../../mod.ts";
import { storeFailure } from "../../storage/device/store/store_errors.ts";
import type { Person } from "../support/world.ts";
import { laptop } from "./laptop.ts";

const failureOf = ({ client }: Person) => {
  const { status, error } = client.device.state;
  return [status, error?.name, error?.code];
};

Deno.test("a sign-out ends every tab, and wipes the unsent and the failed writes", async () => {
  await using world = await laptop();
  const { alice, space } = world;
  const [first, second] = [await world.openOffline(), await world.openOffline()];
  const write = second.client.cell(space, "note").set("unsent").catch((error) => error);
  world.laptop.rows.set("failed/1", "a failed write");
  await second.client.persisted();
  assert(world.laptop.text.includes("unsent"));

  await first.client.signOut();
  assertEquals([...world.laptop.rows], [["store/ended/0", "signedOut"]]);
  await world.clock.advance(10_000);
  for (const { client } of [second, world.bob]) {
    const { status, error } = client.connection.state;
    assertEquals([status, error?.code], ["closed", "signedOut"]);
  }
  assert(await write instanceof ClosedError);
  assertEquals(world.laptop.rows.size, 1);

  const again = await world.openTab();
  await again.client.cell(space, "other").set("new");
  await again.client.persisted();
  assertEquals([await world.stored("note"), await world.stored("other")], ["hello", "new"]);
  assertEquals(alice.client.connection.state.status, "online");
});

Deno.test("a tab that has not heard of a sign-out writes nothing back, even after another", async () => {
  await using world = await laptop();
  const deaf = await world.openOffline();
  deaf.tab!.tabs.listen(() => {});
  await world.bob.client.signOut();
  await (await world.openTab()).client.signOut();
  assertEquals(deaf.client.device.state.status, "ready");

  const write = deaf.client.cell(world.space, "note").set("late").catch((error) => error);
  await world.idle();
  assertEquals([...world.laptop.rows.keys()], ["store/ended/0", "store/ended/1"]);
  assertEquals(deaf.client.connection.state.error?.code, "signedOut");
  assert(await write instanceof ClosedError);
});

Deno.test("a sign-out wipes the store after the client has closed, and rejects if it can't", async () => {
  await using world = await laptop();
  const { client } = await world.openOffline();
  await world.bob.client.close();
  client.cell(world.space, "note").set("unsent").catch(() => {});
  await client.close();
  world.laptop.failure = storeFailure("device");
  await assertRejects(() => client.signOut(), StoreError);
  assert(world.laptop.text.includes("unsent"));
  world.laptop.failure = undefined;
  await client.signOut();
  assert(!world.laptop.text.includes("unsent"));
});

Deno.test("a store of a newer format is left as it is, and the client goes on in memory", async () => {
  await using world = await laptop();
  await world.kill(world.bob);
  world.laptop.rows.set("store/format", "2").set("outbox/x/1", "what format 2 writes");
  const before = world.laptop.text;
  const old = await world.openTab({ persist: true });
  assertEquals(failureOf(old), ["failed", "StoreError", "format"]);
  await old.client.cell(world.space, "note").set("in memory");
  await world.clock.advance(20_000);
  await assertRejects(() => old.client.persisted(), StoreError, "newer release");
  assertEquals([await world.stored("note"), world.laptop.text], ["in memory", before]);

  await (await world.openTab()).client.signOut();
  await world.idle();
  assertEquals([old.client.connection.state.status, world.laptop.rows.size], ["closed", 1]);
});

for (const isTold of [true, false]) {
  Deno.test(`an upgrade stops an older tab's use of the store, ${isTold ? "with" : "without"} a notice`, async () => {
    await using world = await laptop();
    const old = await world.openOffline();
    world.laptop.rows.set("store/format", "2").set("store/ended/0", "upgraded");
    const before = world.laptop.text;
    if (isTold) world.laptop.open().tabs.post([2, "news in format 2"]);
    await world.idle();
    assertEquals(old.client.device.state.status, isTold ? "failed" : "ready");

    const write = old.client.cell(world.space, "note").set("in memory");
    await world.idle();
    assertEquals(failureOf(old), ["failed", "StoreError", "format"]);
    old.link.blocked = false;
    await world.clock.advance(30_000);
    await write;
    assertEquals([await world.stored("note"), world.laptop.text], ["in memory", before]);
  });
}

for (const key of ["server", "outbox/x/0000000000000001", "failed/1"]) {
  for (const text of ['{"cut', "null", "{}"]) {
    Deno.test(`${text} in the row ${key} is damage, which the next start is rid of`, async () => {
      await using world = await laptop();
      await world.kill(world.bob);
      world.laptop.rows.set(key, text);
      const tab = await world.openTab();
      assertEquals(failureOf(tab), ["failed", "StoreError", "damaged"]);
      await tab.client.cell(world.space, "note").set("in memory");
      assertEquals((await world.openTab()).client.device.state.status, "ready");
    });
  }
}

Deno.test("a store that is full says so, and is used again once it has room", async () => {
  await using world = await laptop();
  const tab = await world.openOffline();
  world.laptop.failure = storeFailure("full");
  tab.client.cell(world.space, "note").set("unsent").catch(() => {});
  await assertRejects(() => tab.client.persisted(), StoreError, "is full");
  assertEquals(failureOf(tab), ["failed", "StoreError", "full"]);
  world.laptop.failure = undefined;
  await world.clock.advance(5_000);
  assertEquals(tab.client.device.state.status, "ready");
  assert(world.laptop.text.includes("unsent"));
});

Deno.test("a store that does not answer holds a start up for five seconds", async () => {
  await using world = await laptop();
  world.laptop.latency = () => 3_600_000;
  const opening = world.openTab();
  await world.clock.advance(5_000);
  const tab = await opening;
  assertEquals(failureOf(tab), ["failed", "StoreError", "locked"]);
  await tab.client.cell(world.space, "note").set("in memory");
});
