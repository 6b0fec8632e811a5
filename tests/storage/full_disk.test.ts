import { assert, assertEquals, assertRejects } from "@std/assert";
import { StoreError } from "../../mod.ts";
import { exportPage } from "../../storage/server/export/export_page.ts";
import { Disk } from "../../storage/server/store/sqlite/disk.ts";
import { World } from "../support/world.ts";

const [DISK_PAGES, RESERVE_PAGES] = [200, 80];

/** A world whose disk is SQLite's own limit on pages, and whose space has been written until that is reached. */
async function fullWorld() {
  const world = await World.shared("WRITE");
  const { db, alice: { client }, space } = world;
  const limitTo = (pages: number) =>
    db.prepare(`PRAGMA max_page_count = ${pages}`).get()!.max_page_count === pages;
  const release = () => void limitTo(DISK_PAGES);
  const take = () => limitTo(DISK_PAGES - RESERVE_PAGES) || (release(), false);
  world.disk = new Disk(db, { take, release }, world.clock);
  await world.restart();
  let count = 0;
  const add = (length: number, where = space) =>
    client.cell(where, `${count}`).set("x".repeat(length)).then(() => ++count);
  const other = await client.createSpace();
  for (const length of [20_000, 1_000, 1]) while (await add(length).catch(() => false));
  await assertRejects(() => add(1), StoreError);
  return Object.assign(world, { add, count, other });
}

Deno.test("on a full disk an export works, and so does a revoke among writes that fail", async () => {
  await using world = await fullWorld();
  const { alice, bob, space } = world;
  const { documents } = await exportPage(world.server!.context, { space, principal: alice.did });
  assert(documents.length > 0);
  const outcomes = await Promise.allSettled([
    alice.client.cell(space, "more").set("x".repeat(500_000)),
    alice.client.revokeSpaceAccess(space, bob.did),
  ]);
  assertEquals(outcomes.map(({ status }) => status), ["rejected", "fulfilled"]);
});

Deno.test("on a full disk, deleting documents makes room", async () => {
  await using world = await fullWorld();
  const { alice: { client }, space, count } = world;
  await Promise.all(Array.from({ length: count }, (_, i) => client.cell(space, `${i}`).delete()));
  await world.add(200_000);
});

Deno.test("on a full disk, deleting a space makes room", async () => {
  await using world = await fullWorld();
  await world.alice.client.deleteSpace(world.space);
  await world.clock.advance(100);
  await world.add(200_000, world.other);
});
