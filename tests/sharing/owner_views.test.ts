import { assert, assertEquals, assertInstanceOf, assertRejects, assertThrows } from "@std/assert";
import { AuthorizationError, LimitError, type LiveView, ValidationError } from "../../mod.ts";
import { viewName } from "../../protocol/document/document_name.ts";
import { RECORDS_IN_A_STEP } from "../../storage/server/sharing/history.ts";
import { World } from "../support/world.ts";

/** The states that a view goes through, with each value as `describe` puts it. */
function statesOf<T>(view: LiveView<T>, describe: (value: T) => unknown): string[] {
  const states: string[] = [];
  view.subscribe((state) =>
    states.push(
      state.status === "ready"
        ? `${describe(state.value)}${state.stale ? " stale" : ""}`
        : state.status,
    )
  );
  return states;
}

/** Bob follows the length of the history, and how often each invite has been used. */
async function following(level: "OWNER" | "WRITE" = "OWNER") {
  const world = await World.shared(level);
  const { alice, bob: { client }, space } = world;
  await alice.client.createInvite(space, { uses: 2 });
  const history = statesOf(client.spaceHistory(space), ({ items }) => items.length);
  const invites = statesOf(client.spaceInvites(space), (all) => `[${all.map(({ used }) => used)}]`);
  const news = async () => (await world.idle(), [history.splice(0), invites.splice(0)]);
  const first = level === "OWNER" ? ["2", "[0]"] : ["denied", "denied"];
  assertEquals(await news(), first.map((state) => ["loading", state]));
  return Object.assign(world, { news });
}

Deno.test("an invite's making, use, withdrawal and expiry show by themselves", async () => {
  await using world = await following();
  const { alice: { client }, space, news, clock } = world;
  const { token, id } = await client.createInvite(space, { uses: 2 });
  assertEquals(await news(), [[], ["[0,0]"]]);
  await (await world.join("carol")).client.acceptInvite(token);
  assertEquals(await news(), [["3"], ["[0,1]"]]);
  assertEquals(await world.bob.client.spaceInvites(space).get(), await client.invites(space));
  await client.withdrawInvite(space, id);
  assertEquals(await news(), [[], ["[0]"]]);
  await client.createInvite(space, { expires: clock.now() + 25_000 });
  await clock.advance(24_000);
  assertEquals(await news(), [[], ["[0,0]"]]);
  await clock.advance(1_000);
  assertEquals(await news(), [[], ["[0]"]]);
});

Deno.test("owners' views are stale while the link is down, and then catch up", async () => {
  await using world = await following();
  const { alice: { client }, bob, space, news } = world;
  await bob.link.unplug();
  await client.grantSpaceAccess(space, "did:example:carol", "READ");
  await bob.link.plugIn();
  assertEquals(await news(), [["2 stale", "3"], ["[0] stale", "[0]"]]);
});

for (const [change, level] of [["lowering", "WRITE"], ["revoke", undefined]] as const) {
  Deno.test(`a ${change} denies and purges owners' views, and a grant heals them`, async () => {
    await using world = await following();
    const { alice: { client }, bob, space, news } = world;
    // The client is told without asking.
    bob.link.wire.up.hold();
    await (level
      ? client.grantSpaceAccess(space, bob.did, level)
      : client.revokeSpaceAccess(space, bob.did));
    assertEquals(await news(), [["denied"], ["denied"]]);
    const { state } = bob.client.spaceInvites(space);
    assertInstanceOf(state.status === "denied" && state.error, AuthorizationError);
    const copy = bob.storage.open(space).find(viewName("invites"))?.confirmed;
    assertEquals(Object.keys(copy ?? {}), level ? ["error"] : []);
    bob.link.wire.up.release();

    await client.createInvite(space);
    assertEquals(await news(), [[], []]);
    await client.grantSpaceAccess(space, bob.did, "OWNER");
    assertEquals((await news()).map((states) => states.at(-1)), ["4", "[0,0]"]);
  });
}

Deno.test("a member who is no owner is denied until they are made one", async () => {
  await using world = await following("WRITE");
  const { alice: { client }, bob, space, news } = world;
  await assertRejects(() => bob.client.spaceHistory(space).get(), AuthorizationError, "OWNER");
  await client.grantSpaceAccess(space, bob.did, "OWNER");
  assertEquals(await news(), [["3"], ["[0]"]]);
});

Deno.test("a read that a lowering overtakes shows nothing", async () => {
  await using world = await following();
  const { alice: { client }, bob, space, news } = world;
  const lowering = Promise.withResolvers<void>();
  // Alice lowers Bob while the server is between the steps of his read.
  const { tasks } = world.server!;
  const inSpace = tasks.inSpace.bind(tasks);
  tasks.inSpace = (request, job) => inSpace(request, job).finally(() => lowering.promise);
  await client.grantSpaceAccess(space, "did:example:carol", "READ");
  await world.idle();
  await client.grantSpaceAccess(space, bob.did, "READ");
  lowering.resolve();
  assertEquals(await news(), [["denied"], ["denied"]]);
  await bob.client.synced(space);
});

Deno.test("a fresh read has the client's own change, and another's that was acknowledged", async () => {
  await using world = await following();
  const { alice, bob: { client }, space } = world;
  const invites = client.spaceInvites(space);
  client.createInvite(space);
  assertEquals((await invites.get({ fresh: true })).length, 2);
  await alice.client.createInvite(space);
  assertEquals((await invites.get({ fresh: true })).length, 3);
});

Deno.test("a live history keeps its newest records, and `more` adds older ones with no gap", async () => {
  await using world = await World.shared("READ");
  const { alice: { client }, space } = world;
  const history = client.spaceHistory(space, { limit: 2 });
  const lengths = statesOf(history, ({ items }) => items.length);
  const assertShows = async (limit: number) => {
    const { items, next } = await client.accessHistory(space, { limit });
    assertEquals(await history.get({ fresh: true }), next ? { items, next } : { items });
  };
  await assertShows(2);
  for (const name of ["c", "d", "e"]) client.grantSpaceAccess(space, `did:example:${name}`, "READ");
  await client.synced(space);
  await assertShows(2);
  await history.more();
  await assertShows(4);
  await history.more();
  await history.more();
  await assertShows(6);
  assertEquals([...new Set(lengths)], ["loading", "2", "4", "5"]);
  assertEquals(lengths.lastIndexOf("loading"), 0);
  assertThrows(() => client.spaceHistory(space, { limit: 0 }), ValidationError, "limit");
});

Deno.test("a long history is read in short steps, and after that only what is new", async () => {
  await using world = await World.shared("READ");
  const { client } = world.alice;
  const members = Array.from({ length: 600 }, (_, i) => [`did:example:${i}`, "READ"]);
  const space = await client.createSpace({ grants: Object.fromEntries(members) });
  const { store } = world.server!.context;
  const [readHistory, steps] = [store.readHistory, [] as number[]];
  store.readHistory = (query) => (steps.push(query.limit), readHistory(query));
  const history = client.spaceHistory(space, { limit: 1_000 });
  assertEquals((await history.get()).items.length, 601);
  assertEquals(steps.splice(0), Array(3).fill(RECORDS_IN_A_STEP));
  await client.revokeSpaceAccess(space, "did:example:0");
  assertEquals((await history.get({ fresh: true })).items[0].level, null);
  assert(steps.length === 1 && steps[0] < 10, `${steps}`);
});

Deno.test("long histories count as their watcher's memory, and take no room from a small list", async () => {
  await using world = await World.shared("READ", { limits: { queryMemory: 300_000 } });
  const { alice: { client }, bob } = world;
  const members = Array.from({ length: 300 }, (_, i) => [`did:example:${i}`, "READ"]);
  const space = await client.createSpace({ grants: Object.fromEntries(members) });
  const histories = [400, 401, 402].map((limit) => client.spaceHistory(space, { limit }));
  const stops = histories.map((history) => history.subscribe(() => {}));
  await world.idle();
  assertEquals(histories[0].state.status, "ready");
  assertEquals((await assertRejects(() => histories[2].get(), LimitError)).code, "queryMemory");
  assertEquals((await bob.client.spaces().get()).length, 1);
  for (const stop of stops) stop();
  await Promise.all([client.close(), bob.client.close()]);
  await world.idle();
  assertEquals(world.server!.context.views.memory.total.bytes, 0);
});
