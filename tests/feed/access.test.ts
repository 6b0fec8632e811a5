import { assertEquals, assertInstanceOf, assertRejects } from "@std/assert";
import { AuthorizationError, CursorExpiredError } from "../../mod.ts";
import { serverCall } from "../../protocol/wire/server_calls.ts";
import { didOf } from "../support/keys.ts";
import { World } from "../support/world.ts";
import { addItems, catchUp, follow } from "./follower.ts";

Deno.test("a feed needs OWNER, and so does each of its calls", async () => {
  await using world = await World.shared("WRITE");
  const { bob, space } = world;
  const carol = await world.join("carol");
  for (const [{ client, storage }, code] of [[bob, "level"], [carol, "denied"]] as const) {
    const asks = [
      () => client.changes(space).next(),
      () => storage.callServer(space, serverCall("changes", {})),
    ];
    for (const ask of asks) assertEquals((await assertRejects(ask, AuthorizationError)).code, code);
  }
  await assertRejects(
    () => bob.storage.callServer(space, serverCall("allChanges", {})),
    AuthorizationError,
  );
});

const ENDINGS = {
  "a revoke": ["denied", ({ alice, bob, space }) => alice.client.revokeSpaceAccess(space, bob.did)],
  "a lowering": [
    "level",
    ({ alice, bob, space }) => alice.client.grantSpaceAccess(space, bob.did, "WRITE"),
  ],
} satisfies Record<string, [string, (world: Awaited<ReturnType<typeof World.shared>>) => unknown]>;

for (const [name, [code, end]] of Object.entries(ENDINGS)) {
  Deno.test(`${name} ends a feed, with nothing that came after it, and a grant lets it resume`, async () => {
    await using world = await World.shared("OWNER");
    const { alice, bob, space } = world;
    const feed = follow(world, bob.client.changes(space));
    assertEquals(await feed.news(), ["access", 'note="hello"']);
    await Promise.all([end(world), alice.client.cell(space, "note").set("after")]);
    assertEquals(await feed.news(), []);
    assertInstanceOf(feed.error, AuthorizationError);
    assertEquals(feed.error.code, code);

    await alice.client.grantSpaceAccess(space, bob.did, "OWNER");
    const { briefs } = await catchUp(bob.client.changes(space, { after: feed.cursor }));
    assertEquals(briefs, ['note="after"', "access"]);
  });

  Deno.test(`${name} drops the changes that a slow reader has yet to take`, async () => {
    await using world = await World.shared("OWNER");
    await addItems(world.alice.client, world.space, 5);
    const feed = world.bob.client.changes(world.space);
    await feed.next();
    await feed.next();
    await end(world);
    await world.idle();
    assertEquals((await assertRejects(() => feed.next(), AuthorizationError)).code, code);
  });
}

Deno.test("a lowering or a revoke in an ancestor, or a disabling, ends a feed too", async () => {
  await using world = await World.shared("OWNER", { serviceDids: [didOf("service")] });
  const { alice: { client }, bob, space } = world;
  const [carol, dave] = [await world.join("carol"), await world.join("dave")];
  const child = await client.createSpace({
    parent: space,
    grants: { [bob.did]: "READ", [carol.did]: "OWNER", [dave.did]: "OWNER" },
  });
  const feeds = [bob, carol, dave].map(({ client }) => follow(world, client.changes(child)));
  const codes = async () => (await world.idle(), feeds.map(({ error }) => error?.code));
  await client.grantSpaceAccess(space, bob.did, "READ");
  assertEquals(await codes(), ["level", undefined, undefined]);
  await client.revokeSpaceAccess(space, carol.did);
  assertEquals(await codes(), ["level", "denied", undefined]);
  await (await world.join("service")).client.setDisabled(dave.did, true);
  assertEquals(await codes(), ["level", "denied", "denied"]);
});

Deno.test("a descendant that has revoked the reader is left out, and its cursors expire with that", async () => {
  await using world = await World.shared("OWNER");
  const { alice: { client }, bob, space } = world;
  const child = await client.createSpace({ parent: space });
  const below = await client.createSpace({ parent: child });
  const doomed = await client.createSpace({ parent: child });
  const before = follow(world, bob.client.changes(space));
  await before.news();
  await client.revokeSpaceAccess(child, bob.did);
  for (const did of [child, below]) await client.cell(did, "n").set("closed");
  assertEquals(await before.news(), []);
  assertInstanceOf(before.error, CursorExpiredError);
  assertEquals(before.error.code, "access");

  const meanwhile = follow(world, bob.client.changes(space));
  assertEquals(await meanwhile.news(), ["access", 'note="hello"']);
  await client.deleteSpace(doomed);
  assertEquals([await meanwhile.news(), meanwhile.error], [[], undefined]);
  // What was written there lies behind his cursor, so going on would miss it.
  await client.clearSpaceAccess(child, bob.did);
  await meanwhile.news();
  assertEquals(meanwhile.error.code, "access");
  const { briefs } = await catchUp(bob.client.changes(space));
  assertEquals(briefs.filter((brief) => brief === 'n="closed"').length, 2);
});

Deno.test("a descendant that revokes the reader and is deleted between two reads is only reported deleted", async () => {
  await using world = await World.shared("OWNER");
  const { alice: { client }, bob, space } = world;
  const child = await client.createSpace({ parent: space });
  const { cursor: after } = await catchUp(bob.client.changes(space));
  await client.revokeSpaceAccess(child, bob.did);
  await client.cell(child, "n").set("closed");
  await client.deleteSpace(child);
  assertEquals((await catchUp(bob.client.changes(space, { after }))).briefs, ["spaceDeleted"]);
});

Deno.test("deleting the followed space is a denial", async () => {
  await using world = await World.shared();
  const { alice: { client }, space } = world;
  const feed = follow(world, client.changes(space));
  await feed.news();
  await client.deleteSpace(space);
  assertEquals([await feed.news(), feed.error.code], [[], "denied"]);
});
