import { assertEquals, assertRejects } from "@std/assert";
import { AuthorizationError, type DID, ValidationError } from "../../mod.ts";
import { directoryOf } from "../../protocol/access/directory.ts";
import { serverCall } from "../../protocol/wire/server_calls.ts";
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
