import { assert, assertEquals, assertRejects } from "@std/assert";
import { AuthorizationError } from "../../mod.ts";
import { genesisStatement } from "../../protocol/access/genesis.ts";
import { signStatement } from "../../protocol/identity/statements.ts";
import { didOf, signerOf } from "../support/keys.ts";
import { open, RawClient } from "../support/raw_client.ts";
import { World } from "../support/world.ts";

for (const mode of ["observe", "off"] as const) {
  Deno.test(`${mode} admits a stranger, and serves a space that has no list`, async () => {
    await using world = await World.shared("none", { mode });
    const { bob, space } = world;
    await bob.client.cell(space, "note").set("a stranger was here");
    assertEquals(await bob.client.spaceAccess(space).get(), "none");
    assertEquals(world.log.some(({ event }) => event === "access.observed"), mode === "observe");

    await bob.client.cell(didOf("listless"), "note").set(1);
    await world.restart();
    assertEquals(await world.alice.client.cell(didOf("listless"), "note").get(), 1);
    assertEquals(await bob.client.spaceAccess(didOf("listless")).get(), undefined);

    world.options = {};
    await world.restart();
    await assertRejects(() => bob.client.synced(didOf("listless")), AuthorizationError);
  });
}

Deno.test("a service DID is an owner and no member, and can mend a broken list", async () => {
  await using world = await World.shared("READ", { serviceDids: [didOf("service")] });
  const { alice, bob, space } = world;
  const { client } = await world.join("service");
  await client.cell(space, "note").set("by the service");
  assertEquals(await client.spaceAccess(space).get(), "none");
  await assertRejects(() => client.synced(didOf("nowhere")), AuthorizationError);

  await world.clock.advance(3_600_000);
  world.db.prepare(`UPDATE documents SET value = '{"oops' WHERE key LIKE '":of:%'`).run();
  await world.restart();
  await assertRejects(() => alice.client.synced(space), AuthorizationError);
  await client.grantSpaceAccess(space, bob.did, "OWNER");
  await world.restart();
  assertEquals(await bob.client.spaceMembers(space).get(), { principals: { [bob.did]: "OWNER" } });
});

Deno.test("only listed creators make spaces, home spaces included", async () => {
  await using world = await World.shared("READ", { creators: [didOf("alice")] });
  const { bob, space } = world;
  await assertRejects(() => bob.client.createSpace(), AuthorizationError, "may not create");
  await assertRejects(() => bob.client.synced(bob.did), AuthorizationError);
  assertEquals(await bob.client.cell(space, "note").get(), "hello");
});

Deno.test("a space is made only by its key, for the creator and the list that it signed", async () => {
  await using world = new World();
  const [key, bob] = [signerOf("new space"), await RawClient.as(world, "bob")];
  const list = { [didOf("bob")]: "OWNER" } as const;
  const create = async (fields: object, creator = didOf("bob")) => {
    const signature = await signStatement(key, genesisStatement(key.did, creator, list));
    const message = {
      type: "space.create",
      principal: didOf("bob"),
      space: key.did,
      list,
      signature,
    };
    return (await bob.send({ ...message, ...fields }))[0].error?.code;
  };
  assertEquals(await create({}, didOf("alice")), "signature");
  assertEquals(await create({ list: { ...list, "*": "READ" } }), "signature");
  assertEquals(await create({ space: didOf("alice") }), "signature");
  assertEquals(
    await create({ space: didOf("alice"), principal: didOf("alice") }),
    "unauthenticated",
  );
  assertEquals([await create({}), await create({})], [undefined, undefined]);
});

Deno.test("making a home space again does not undo a change to its list", async () => {
  await using world = new World();
  const { client, did } = await world.join("alice");
  await client.grantSpaceAccess(did, didOf("bob"), "OWNER");
  await client.revokeSpaceAccess(did, did);
  const again = await world.join("alice");
  await assertRejects(() => again.client.synced(did), AuthorizationError);
});

Deno.test("a signature is good once, on its own connection, for a while", async () => {
  await using world = new World();
  const codeOf = async (client: RawClient, auth: object) =>
    (await client.send(auth))[0]?.error.code;
  const [first, second] = [await RawClient.greeted(world), await RawClient.greeted(world)];
  const auth = await first.auth("alice");
  assertEquals(await codeOf(second, auth), "challenge");
  assert(second.closed);
  assertEquals(await codeOf(first, auth), undefined);
  await first.send(await first.auth("bob"));
  assertEquals(await codeOf(first, auth), "challenge");
  for (let beat = 0; beat < 13; beat++) {
    await first.send({ type: "ping" });
    await world.clock.advance(5_000);
  }
  assertEquals(await codeOf(first, await first.auth("carol")), "challenge");
});

Deno.test("user and session documents are their owner's alone, even from an OWNER", async () => {
  await using world = await World.shared("WRITE");
  const { alice, bob, space } = world;
  const bobsPhone = await world.join("bob");
  const cells = (scope: "user" | "session") =>
    [bob, bobsPhone, alice].map(({ client }) => client.cell(space, "note", { scope }));
  const read = (scope: "user" | "session") =>
    Promise.all(cells(scope).map((cell) => cell.get({ fresh: true })));
  await Promise.all([read("user"), read("session")]);
  await cells("user")[0].set("private to Bob");
  await cells("session")[0].set("private to one device");
  assertEquals(await read("user"), ["private to Bob", "private to Bob", undefined]);
  assertEquals(await read("session"), ["private to one device", undefined, undefined]);

  const owner = await RawClient.as(world, "alice");
  const names = [`:${bob.did} user:note`, `user:${bob.did} user:note`];
  await owner.send(open("alice", space), {
    type: "watch",
    watches: names.map((n, i) => [i, 1, n]),
  });
  await owner.send({ type: "watch", watches: [[9, 1, `${bob.did} user:note`]] });
  assertEquals([owner.link.count("watch/document"), owner.closed], [2, true]);
  assert(![owner, alice].some(({ link }) => link.receivedText.includes("private")));
});
