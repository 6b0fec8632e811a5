import { assert, assertEquals, assertRejects, assertStringIncludes } from "@std/assert";
import { AuthorizationError } from "../../mod.ts";
import { exportPage } from "../../storage/server/export/export_page.ts";
import { SLICE } from "../../storage/server/store/slice.ts";
import { failing, storeBusy } from "../support/faulty_store.ts";
import { track } from "../support/observe.ts";
import { ENTRIES } from "../queries/support.ts";
import { World } from "../support/world.ts";

const times = <T>(length: number, make: (i: number) => T) =>
  Array.from({ length }, (_, i) => make(i));
const rowsIn = ({ db }: World, table: string) =>
  db.prepare(`SELECT count(*) AS n FROM ${table}`).get()!.n as number;

Deno.test("a deleted home shows nothing old while its rows wait, and a restart goes on with them", async () => {
  await using world = await World.shared("WRITE");
  const { alice: { client, did: home }, bob, space } = world;
  await client.grantSpaceAccess(home, bob.did, "READ");
  const { token } = await client.createInvite(home);
  const items = client.collection(home, "items");
  await Promise.all(times(2 * SLICE.rows + 1, (i) => items.add({ i })));
  await client.cell(home, "note").set("old");
  // This moves it all from the journal into the tables.
  await world.server!.tasks.add(({ store }) =>
    store.expire({ ...store.facts, open: [], idle: [] })
  );
  world.faults.intercept = failing("purge", storeBusy);
  const deletion = track(client.deleteSpace(home));
  await world.idle();
  await world.restart();

  assert(rowsIn(world, ENTRIES) > 2 * SLICE.rows);
  await assertRejects(() => bob.client.cell(home, "note").get(), AuthorizationError);
  await assertRejects(() => bob.client.acceptInvite(token), AuthorizationError);
  const { tasks } = world.server!;
  const asOwner = { space: home, principal: home, needs: "OWNER" } as const;
  const call = track(tasks.inSpace(asOwner, (_, context) => exportPage(context, asOwner)));
  const { client: laptop } = await world.join("alice");
  const [note, page] = [
    laptop.cell(home, "note").get(),
    laptop.collection(home, "items").query().get(),
  ];
  const reads = [track(note), track(page)];
  await bob.client.cell(space, "note").set("others go on");
  await world.clock.advance(1_000);
  assertEquals([call, ...reads].map(({ status }) => status), ["rejected", "waiting", "waiting"]);
  assertStringIncludes(laptop.connection.state.error!.message, "still erasing");
  await assertRejects(
    () => tasks.inSpace(asOwner, () => Promise.resolve()),
    Error,
    "still erasing",
  );
  assert(!JSON.stringify(world.log).includes("still erasing"), "This is no failure of the store");

  let slices = 0;
  world.crash();
  world.faults.intercept = (call, perform) => (slices += Number(call === "purge"), perform());
  world.start();
  await world.clock.advance(60_000);
  assertEquals(deletion.status, "resolved");
  assertEquals([await note, (await page).items, slices, rowsIn(world, ENTRIES)], [
    undefined,
    [],
    3,
    0,
  ]);
});

Deno.test("an export passes others' documents in short pages, and its cursor does not name them", async () => {
  await using world = await World.shared("WRITE");
  const { alice, bob, space } = world;
  for (const { client, did } of [alice, bob]) {
    await Promise.all(
      times(2 * SLICE.rows, (i) => client.cell(space, `${i}`, { scope: "user" }).set(did)),
    );
  }
  const values: unknown[] = [];
  let pages = 0;
  for (let after: string | undefined = "d"; after !== undefined; pages++) {
    const page = await exportPage(world.server!.context, { space, principal: bob.did, after });
    values.push(...page.documents.map(({ value }) => value));
    after = page.next;
    assert(!after?.includes(alice.did));
  }
  assertEquals([values, pages], [["hello", ...times(2 * SLICE.rows, () => bob.did)], 10]);
});

Deno.test("the history loses what is older than timing.accessLog, and the lists stay", async () => {
  const HOUR = 3_600_000;
  const timing = {
    accessLog: HOUR,
    sessionLifetime: 24 * HOUR,
    heartbeat: HOUR,
    challenge: 2 * HOUR,
    lease: 4 * HOUR,
  };
  await using world = await World.shared("READ", { timing });
  const { alice: { client }, bob, space } = world;
  const levels = async () => (await client.accessHistory(space)).items.map(({ level }) => level);
  await world.clock.advance(1.5 * HOUR);
  await client.grantSpaceAccess(space, "*", "WRITE");
  await client.revokeSpaceAccess(space, "*");
  await world.clock.advance(0.75 * HOUR);
  assertEquals(await levels(), [null, "WRITE"]);
  assertEquals(await bob.client.spaces().get(), [{ space, level: "READ" }]);
});
