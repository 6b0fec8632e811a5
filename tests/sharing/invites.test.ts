import { assert, assertEquals, assertRejects } from "@std/assert";
import { AuthorizationError, type Level, ValidationError } from "../../mod.ts";
import { didOf } from "../support/keys.ts";
import { World } from "../support/world.ts";

const DAY = 86_400_000;
const refused = async (attempt: Promise<unknown>) =>
  assertEquals((await assertRejects(() => attempt, AuthorizationError)).code, "invite");

Deno.test("an invite lets a stranger in at once, and only its hash is stored", async () => {
  await using world = await World.shared("none");
  const { alice, bob, space } = world;
  const note = bob.client.cell(space, "note");
  await assertRejects(() => note.get(), AuthorizationError);
  const { id, token } = await alice.client.createInvite(space, { level: "WRITE", uses: 2 });
  assertEquals(await bob.client.acceptInvite(` ${token}\r\n`), { space, level: "WRITE" });
  assertEquals(await note.get(), "hello");
  const at = world.clock.now();
  assertEquals(await alice.client.invites(space), [{
    id,
    level: "WRITE",
    uses: 2,
    used: 1,
    by: alice.did,
    at,
    expires: at + 7 * DAY,
  }]);
  const stored = JSON.stringify([world.db.prepare("SELECT * FROM journal").all(), world.log]);
  assert(stored.includes(id) && !stored.includes(token.split("~")[1]));
  assert(!bob.link.receivedText.includes(id));
  await assertRejects(() => bob.client.invites(space), AuthorizationError, "OWNER");
  await assertRejects(() => bob.client.createInvite(space), AuthorizationError, "OWNER");
  await assertRejects(
    () => bob.client.acceptInvite(token.slice(0, -1)),
    ValidationError,
    "cut short",
  );
});

Deno.test("of many who race for one use, one gets in", async () => {
  await using world = await World.shared("none");
  const { token } = await world.alice.client.createInvite(world.space);
  const people = [world.bob];
  for (const name of ["carol", "dave", "erin"]) people.push(await world.join(name));
  const fates = await Promise.allSettled(people.map(({ client }) => client.acceptInvite(token)));
  assertEquals(fates.filter(({ status }) => status === "fulfilled").length, 1);
  assertEquals(
    Object.keys((await world.alice.client.spaceMembers(world.space).get())!.principals).length,
    2,
  );
});

Deno.test("an acceptance whose answer is lost in a crash counts once", async () => {
  await using world = await World.shared("none");
  const { token } = await world.alice.client.createInvite(world.space);
  world.bob.link.wire.down.hold();
  const joining = world.bob.client.acceptInvite(token);
  await world.idle();
  await world.restart();
  assertEquals((await joining).level, "READ");
});

Deno.test("an invite ends when it expires, is withdrawn, or its maker stops being an owner", async () => {
  await using world = await World.shared("OWNER");
  const { alice, bob, space } = world;
  const carol = await world.join("carol");
  const brief = await alice.client.createInvite(space, { expires: world.clock.now() + 1_000 });
  const [withdrawn, his, good] = await Promise.all(
    [alice, bob, alice].map(({ client }) => client.createInvite(space)),
  );
  await bob.client.withdrawInvite(space, withdrawn.id);
  await alice.client.grantSpaceAccess(space, bob.did, "WRITE");
  await alice.client.grantSpaceAccess(space, bob.did, "OWNER");
  await world.clock.advance(1_000);
  for (const { token } of [brief, withdrawn, his]) await refused(carol.client.acceptInvite(token));
  await refused(carol.client.acceptInvite(good.token.replace(space, didOf("no such space"))));
  assertEquals((await alice.client.invites(space)).map(({ id }) => id), [good.id]);
  await carol.client.acceptInvite(good.token);
});

Deno.test("an invite never lowers a member, and spends no use on one", async () => {
  await using world = await World.shared("WRITE");
  const { token } = await world.alice.client.createInvite(world.space, {
    accessUntil: world.clock.now() + DAY,
  });
  assertEquals((await world.bob.client.acceptInvite(token)).level, "WRITE");
  assertEquals((await world.alice.client.invites(world.space))[0].used, 0);
});

Deno.test("an invite does not undo a later revoke or lowering, and a newer one admits", async () => {
  await using world = await World.shared("WRITE");
  const { alice: { client }, bob, space } = world;
  const { token } = await client.createInvite(space, { level: "WRITE", uses: 9 });
  await client.grantSpaceAccess(space, bob.did, "READ");
  await refused(bob.client.acceptInvite(token));
  await client.revokeSpaceAccess(space, bob.did);
  for (let i = 0; i < 40; i++) await client.createInvite(space);
  await refused(bob.client.acceptInvite(token));
  assertEquals(
    (await bob.client.acceptInvite((await client.createInvite(space)).token)).level,
    "READ",
  );
});

Deno.test("a member whom an invite raised for a while goes back to their own level", async () => {
  await using world = await World.shared("READ");
  const { token } = await world.alice.client.createInvite(world.space, {
    level: "WRITE",
    accessUntil: world.clock.now() + 60_000,
  });
  const level = world.bob.client.spaceAccess(world.space);
  await world.bob.client.acceptInvite(token);
  assertEquals(await level.get(), "WRITE");
  await world.clock.advance(60_000);
  assertEquals([await level.get(), world.bob.events], ["READ", []]);
});

/** Bob accepts an invite for each grant, which lasts so many seconds. Then his level is read each second. */
async function levelsAfter(
  world: Awaited<ReturnType<typeof World.shared>>,
  grants: [Level, number?][],
  seconds: number,
): Promise<string> {
  const { alice, bob, space, clock } = world;
  for (const [level, lasts] of grants) {
    const accessUntil = lasts && clock.now() + lasts * 1_000;
    await bob.client.acceptInvite(
      (await alice.client.createInvite(space, { level, accessUntil })).token,
    );
  }
  const levels = [];
  while (levels.length < seconds) {
    levels.push(await bob.client.spaceAccess(space).get());
    await clock.advance(1_000);
  }
  return levels.join(" ");
}

Deno.test("invites add up: a member has the highest level that has not ended", async () => {
  const cases: [Level | "none", [Level, number?][], string][] = [
    ["READ", [["WRITE", 1], ["WRITE", 2]], "WRITE WRITE READ READ"],
    ["none", [["READ", 2], ["WRITE", 1]], "WRITE READ none none"],
    ["none", [["WRITE", 1], ["WRITE", 3]], "WRITE WRITE WRITE none"],
    ["none", [["WRITE", 1], ["READ"], ["WRITE", 2]], "WRITE WRITE READ READ"],
  ];
  for (const [first, grants, expected] of cases) {
    await using world = await World.shared(first);
    assertEquals(await levelsAfter(world, grants, 4), expected);
  }
});

Deno.test("a visitor whom an invite raised for a while keeps nothing of their own", async () => {
  await using world = await World.shared("none");
  const { alice: { client }, space } = world;
  await client.grantSpaceAccess(space, "*", "READ");
  assertEquals(await levelsAfter(world, [["WRITE", 1]], 2), "WRITE READ");
  await client.revokeSpaceAccess(space, "*");
  assertEquals(await levelsAfter(world, [], 1), "none");
});

Deno.test("an invite does not undo an end that an owner set later", async () => {
  await using world = await World.shared("WRITE");
  const { alice: { client }, bob, space } = world;
  const same = await client.createInvite(space, { level: "WRITE" });
  const higher = await client.createInvite(space, { level: "OWNER" });
  await client.grantSpaceAccess(space, bob.did, "WRITE", { until: world.clock.now() + 1_000 });
  await bob.client.acceptInvite(same.token);
  await refused(bob.client.acceptInvite(higher.token));
  assertEquals(await levelsAfter(world, [], 2), "WRITE none");
});

Deno.test("nor one that the owner set for a newcomer or a visitor, or that dropped a lasting level beneath", async () => {
  for (const held of ["nothing", "by *", "by an invite"]) {
    await using world = await World.shared("none");
    const { alice, bob, space } = world;
    const until = world.clock.now() + DAY;
    const invite = async () => (await alice.client.createInvite(space)).token;
    const older = await invite();
    if (held === "by *") await alice.client.grantSpaceAccess(space, "*", "WRITE");
    else if (held === "by an invite") {
      await alice.client.grantSpaceAccess(space, bob.did, "WRITE", { until });
      await bob.client.acceptInvite(await invite());
    }
    await alice.client.grantSpaceAccess(space, bob.did, "WRITE", { until });
    await bob.client.acceptInvite(older);
    world.clock.skew += DAY;
    await world.clock.advance(20_000);
    assertEquals(await bob.client.spaceAccess(space).get(), "none", held);
  }
});

Deno.test("the history shows an invite that only adds a level for later", async () => {
  await using world = await World.shared("none");
  const { alice, bob, space } = world;
  await alice.client.grantSpaceAccess(space, bob.did, "WRITE", { until: world.clock.now() + DAY });
  await bob.client.acceptInvite((await alice.client.createInvite(space)).token);
  const { items } = await alice.client.accessHistory(space, { limit: 2 });
  assertEquals(items.map(({ level, cause }) => `${level} ${cause}`), [
    "WRITE invite",
    "WRITE change",
  ]);
});

Deno.test("a whole link serves as its token", async () => {
  await using world = await World.shared("none");
  const { token } = await world.alice.client.createInvite(world.space);
  const link = `https://app.example/?a=b#${new URLSearchParams({ invite: token })}`;
  assertEquals((await world.bob.client.acceptInvite(link)).space, world.space);
});

Deno.test("an invite that is only on hold is listed, so that it can be withdrawn", async () => {
  await using world = await World.shared("OWNER");
  const { alice, bob, space } = world;
  const carol = await world.join("carol");
  const { id, token } = await bob.client.createInvite(space);
  const { bars } = world.server!.context.settings;
  bars.disabled = new Set([bob.did]);
  await refused(carol.client.acceptInvite(token));
  assertEquals((await alice.client.invites(space)).map(({ id }) => id), [id]);
  bars.disabled = new Set();
  assertEquals((await carol.client.acceptInvite(token)).level, "READ");
});
