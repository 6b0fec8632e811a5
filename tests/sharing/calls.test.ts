import { assertEquals, assertRejects } from "@std/assert";
import { AuthorizationError, type DID, type SpaceEntry, ValidationError } from "../../mod.ts";
import { directoryOf } from "../../protocol/access/directory.ts";
import { serverCall } from "../../protocol/wire/server_calls.ts";
import { ROWS_IN_A_STEP } from "../../storage/server/directory/log_follower.ts";
import { INVITES_IN_A_STEP } from "../../storage/server/sharing/invites.ts";
import { World } from "../support/world.ts";

Deno.test("an unknown call or a malformed argument fails alone, and names its cause", async () => {
  await using world = await World.shared();
  const { alice: { storage }, space } = world;
  const refusal = (call: { kind: string }, cause: string) =>
    assertRejects(() => storage.callServer(space, call), ValidationError, cause);
  await refusal({ kind: "constructor" }, 'no call "constructor"');
  await refusal(serverCall("history", { limit: 1_001 }), "limit");
  await refusal({ kind: "accept" }, "secret");
  assertEquals(await storage.callServer(space, { kind: "invites" }), []);
});

Deno.test("each call is refused to a caller who lacks what its row needs", async () => {
  await using world = await World.shared("WRITE");
  const { bob: { storage, did }, space } = world;
  const calls = [
    [serverCall("invites", {}), "level"],
    [serverCall("history", { limit: 1 }), "level"],
    [serverCall("export", {}), "level"],
    [serverCall("disable", { principal: did, disabled: false }), "service"],
    [serverCall("accept", { secret: "guess" }), "invite"],
  ] as const;
  for (const [call, code] of calls) {
    const error = await assertRejects(() => storage.callServer(space, call), AuthorizationError);
    assertEquals(error.code, code, call.kind);
  }
  assertEquals(await storage.callServer(space, { kind: "spaces" }), [{ space, level: "WRITE" }]);
});

Deno.test("a space whose DID only starts like a directory's is not open to all", async () => {
  await using world = await World.shared();
  const { client, did } = world.bob;
  assertEquals(await client.cell(directoryOf(did), "note").get(), undefined);
  const lookalike: DID = `${directoryOf(did)}x`;
  await assertRejects(() => client.cell(lookalike, "note").get(), AuthorizationError);
});

Deno.test("long lists of invites and of spaces are read whole, in several tasks", async (t) => {
  await using world = await World.shared();
  const { alice: { client }, bob, space } = world;
  const { tasks, context: { store } } = world.server!;
  const add = tasks.add.bind(tasks);
  let steps = 0;
  tasks.add = (job, principal) => (steps++, add(job, principal));

  await t.step("invites", async () => {
    const made = await Promise.all(
      Array.from({ length: INVITES_IN_A_STEP + 1 }, () => client.createInvite(space)),
    );
    steps = 0;
    const listed = await client.invites(space);
    assertEquals([listed.map(({ id }) => id), steps], [made.map(({ id }) => id), 2]);
    assertEquals(await client.spaceInvites(space).get(), listed);
  });

  await t.step("spaces", async () => {
    const access = Array.from({ length: ROWS_IN_A_STEP }, (_, i) => (
      {
        space: `did:example:${i}`,
        grantee: bob.did,
        level: "READ",
        cause: "change",
        at: 0,
      } as const
    ));
    await store.write({ documents: [], watermarks: [], spaces: [], access });
    const [readMemberships, pages] = [store.readMemberships, [] as number[]];
    store.readMemberships = (query) =>
      readMemberships(query).then((rows) => (pages.push(rows.length), rows));
    const listed = await bob.storage.callServer(space, { kind: "spaces" }) as SpaceEntry[];
    assertEquals([listed.length, pages.filter(Boolean)], [ROWS_IN_A_STEP + 1, [ROWS_IN_A_STEP, 1]]);
    assertEquals(await bob.client.spaces().get(), listed);
  });
});
