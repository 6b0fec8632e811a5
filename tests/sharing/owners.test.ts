import { assertEquals, assertRejects } from "@std/assert";
import {
  AuthorizationError,
  type DID,
  isWellFormedDID,
  type Members,
  ValidationError,
} from "../../mod.ts";
import { principalOf } from "../../protocol/identity/login.ts";
import { editAccess } from "../../storage/server/access/access_commits.ts";
import type { AccessIntent } from "../../storage/server/access/access_edit.ts";
import { loadTerms } from "../../storage/server/access/terms.ts";
import { commitOwn } from "../../storage/server/commit/own_commit.ts";
import { didOf } from "../support/keys.ts";
import { RawClient } from "../support/raw_client.ts";
import { World } from "../support/world.ts";

const LOGIN = principalOf("https://login.example", "carol");
const SHOUTED = `did:postern:user:${LOGIN.slice(-40).toUpperCase()}` as DID;
const CUT = LOGIN.slice(0, -1) as DID;

/** Stores entries that the server no longer takes from a member, and opens the store again. */
async function store(world: World, did: DID, access: AccessIntent["access"]): Promise<void> {
  await world.server!.tasks.add(async (context) => {
    const spaces = [context.cache.find(did)!];
    await loadTerms(context, spaces);
    await commitOwn(
      context,
      (stage, space) =>
        stage.applyOwn(
          space,
          (attempt) => editAccess(context, attempt, { access, cause: "invite" }),
        ),
      { spaces },
    );
  });
  await world.restart();
}

async function membersIn(world: Awaited<ReturnType<typeof World.shared>>): Promise<Members> {
  await world.idle();
  return (await world.alice.client.spaceMembers(world.space).get())!;
}

const codeOf = async (attempt: () => Promise<unknown>) =>
  (await assertRejects(attempt, ValidationError)).code;

Deno.test("a login's DID in capitals names that login, and one that is cut short is refused", async () => {
  await using world = await World.shared();
  const { alice: { client }, space } = world;
  await client.grantSpaceAccess(space, SHOUTED, "READ");
  assertEquals((await membersIn(world)).principals[LOGIN], "READ");
  await client.revokeSpaceAccess(space, SHOUTED);
  await world.idle();
  assertEquals((await membersIn(world)).principals[LOGIN], undefined);
  for (const did of [CUT, didOf("bob").toLowerCase() as DID, "did:postern:users:ab" as DID]) {
    assertEquals(isWellFormedDID(did), false);
    assertEquals(await codeOf(() => client.grantSpaceAccess(space, did, "READ")), "did");
    assertEquals(await codeOf(() => client.revokeSpaceAccess(space, did)), "did");
  }
});

Deno.test("a list with malformed entries opens, and they can be removed", async () => {
  await using world = await World.shared();
  const { alice, bob, space } = world;
  await store(world, space, [[SHOUTED, "READ"], [LOGIN, "READ"], [CUT, "READ"]]);
  for (const did of [SHOUTED, CUT]) await alice.client.revokeSpaceAccess(space, did);
  assertEquals((await membersIn(world)).principals, {
    [alice.did]: "OWNER",
    [bob.did]: "READ",
  });
});

Deno.test("the client and the server refuse an OWNER who is anyone, or has an end", async () => {
  await using world = await World.shared();
  const { alice: { client }, bob, space } = world;
  const until = world.clock.now() + 60_000;
  for (
    const attempt of [
      () => client.grantSpaceAccess(space, "*", "OWNER"),
      () => client.grantSpaceAccess(space, bob.did, "OWNER", { until }),
      () => client.createInvite(space, { level: "OWNER", accessUntil: until }),
      () => client.createSpace({ grants: { "*": "OWNER" } }),
    ]
  ) assertEquals(await codeOf(attempt), "level");

  const raw = await RawClient.inSpace(world, "alice", space);
  const codes = [];
  for (
    const fields of [
      { access: [["*", "OWNER"]] },
      { access: [[bob.did, "OWNER", until]] },
      { invites: [["id", { level: "OWNER", uses: 1, accessUntil: until }]] },
      { access: [[SHOUTED, "READ"]] },
    ]
  ) codes.push((await raw.send(raw.commit(":note", 1, fields)))[0].error?.code);
  const [dave, principal] = [await RawClient.as(world, "dave"), didOf("dave")];
  for (const entry of [{ "*": "OWNER" }, { [CUT]: "READ" }]) {
    const list = { [principal]: "OWNER", ...entry };
    const [answer] = await dave.send({ type: "space.create", principal, space: principal, list });
    codes.push(answer.error?.code);
  }
  assertEquals(codes, ["level", "level", "level", "did", "level", "did"]);
});

Deno.test('a stored "*": "OWNER" gives WRITE', async () => {
  await using world = await World.shared("none");
  const { bob: { client }, space } = world;
  await store(world, space, [["*", "OWNER"]]);
  await client.cell(space, "note").set("edited");
  assertEquals((await membersIn(world)).anyone, "WRITE");
  await assertRejects(() => client.deleteSpace(space), AuthorizationError);
});

Deno.test("a stored OWNER with an end gives nothing that outlasts it", async () => {
  await using world = await World.shared("OWNER");
  const { bob, space } = world;
  const [second, until] = [await world.join("bob's second key"), world.clock.now() + 60_000];
  const { token } = await bob.client.createInvite(space, { level: "OWNER" });
  await store(world, space, [[bob.did, "OWNER", until]]);
  for (
    const attempt of [
      () => bob.client.grantSpaceAccess(space, bob.did, "OWNER"),
      () => bob.client.grantSpaceAccess(space, bob.did, "READ", { until: until + 1 }),
      () => bob.client.grantSpaceAccess(space, second.did, "WRITE"),
      () => bob.client.grantSpaceAccess(space, "*", "READ"),
      () => bob.client.createInvite(space),
    ]
  ) await assertRejects(attempt, AuthorizationError, "can only give access that ends by then");
  await bob.client.grantSpaceAccess(space, didOf("carol"), "READ", { until });
  await second.client.acceptInvite(token);
  await world.clock.advance(60_000);
  const { principals } = await membersIn(world);
  assertEquals(principals, { [world.alice.did]: "OWNER" });
});
