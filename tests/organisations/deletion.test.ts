import { assert, assertEquals, assertRejects } from "@std/assert";
import { AuthorizationError } from "../../mod.ts";
import { ENTRIES_IN_A_SLICE } from "../../storage/server/commit/staged_access.ts";
import { diskFull, failing } from "../support/faulty_store.ts";
import { didOf } from "../support/keys.ts";
import { record, shown, track } from "../support/observe.ts";
import { company, crowd } from "./company.ts";

/** A department that takes several slices to delete. Gus is in its team, and by that in `outside`. */
async function withDepartment() {
  const world = await company({ serviceDids: [didOf("service")] });
  const { inOrg, gus } = world;
  const department = await inOrg();
  const team = await inOrg({ ...crowd(4 * ENTRIES_IN_A_SLICE), [gus.did]: "WRITE" }, department);
  const outside = await inOrg({ [`group:${team}`]: "READ" });
  const notes = [team, outside].map((space) => gus.client.cell(space, "note"));
  await notes[0].set("secret");
  notes.forEach(record);
  await world.idle();
  const rows = (from: string) => world.db.prepare(`SELECT 1 FROM ${from}`).all().length;
  return Object.assign(world, { department, team, notes, rows });
}

Deno.test("a large deletion shuts everyone out at once, and goes on in slices, also after a crash", async () => {
  await using world = await withDepartment();
  const { admin, gus, dana, department, team, notes, rows } = world;
  const service = await world.join("service");
  const { token } = await service.client.createInvite(team);
  const sizes: number[] = [];
  world.faults.onDurable = ({ access = [] }) => sizes.push(access.length);
  assertEquals(notes.map(shown), ["secret", "absent"]);

  await admin.client.deleteSpace(department);
  await world.idle();
  assertEquals([notes.map(shown), rows("deletions")], [["denied", "denied"], 1]);
  await assertRejects(() => dana.client.acceptInvite(token), AuthorizationError);
  await assertRejects(() => admin.client.createSpace({ parent: team }), AuthorizationError);

  world.crash();
  world.start();
  const again = await world.join("gus");
  await assertRejects(() => again.client.synced(team), AuthorizationError);
  assertEquals(rows("deletions"), 1);

  await world.clock.advance(10_000);
  assertEquals([rows("deletions"), rows("purges"), await gus.client.spaces().get()], [0, 0, []]);
  assertEquals(rows(`memberships WHERE space IN ('${team}', '${department}')`), 0);
  assertEquals(rows(`access_log WHERE cause = 'deletion' AND by <> '${admin.did}'`), 0);
  assert(Math.max(...sizes) <= ENTRIES_IN_A_SLICE, `${sizes}`);
  await service.client.recoverSpace(department, admin.did);
  await service.client.recoverSpace(team, gus.did);
  await world.clock.advance(10_000);
  assertEquals(notes.map(shown), ["absent", "absent"]);
});

Deno.test("a large deletion that the store refuses changes nothing", async () => {
  await using world = await withDepartment();
  world.faults.intercept = failing("write", diskFull);
  await assertRejects(() => world.admin.client.deleteSpace(world.department));
  world.faults.intercept = undefined;
  await world.clock.advance(5_000);
  await world.notes[0].set("still here");
  assertEquals([world.notes.map(shown), world.rows("deletions")], [["still here", "absent"], 0]);
});

Deno.test("a home with a large child is open again when its deletion resolves", async () => {
  await using world = await company();
  const { admin: { client, did } } = world;
  await client.cell(did, "note").set("old");
  await world.inOrg(crowd(2 * ENTRIES_IN_A_SLICE), did);
  const read = track(client.deleteSpace(did).then(() => client.cell(did, "note").get()));
  await world.clock.advance(10_000);
  assertEquals(read, { status: "resolved", value: undefined });
});
