import { assertEquals, assertStringIncludes } from "@std/assert";
import { Identity, RuntimeClient } from "../../mod.ts";
import { fails, ok, start, startScene } from "../cli/command.ts";

Deno.test("the command lists and watches who is present, until a revoke", async () => {
  await using scene = await startScene();
  const { bob, owner, server: { url }, space } = scene;
  await using carol = await RuntimeClient.connect({ url, identity: await Identity.generate() });
  await owner.grant(carol.principal, "READ");
  await using watching = start(["presence", "lobby", "--watch", "--json"], bob);
  await watching.stdout.shows(/peers/);

  const room = carol.presence(space, { name: "lobby" });
  room.set("\x9b2J");
  const [{ principal, session }] = await room.get();
  await watching.stdout.shows(/session/);
  assertEquals(await ok(["presence", " lobby "], bob), `${principal}  ${session}  "\\u009b2J"`);
  assertEquals(await ok(["presence", "--json"], bob), '{"peers":[]}');
  assertStringIncludes(await fails(2, ["presence", "--count", "1"], bob), "goes with --watch");

  await owner.revoke(bob.did);
  const { code, stdout } = await watching.ended;
  assertEquals([code, stdout.trim().split("\n").map((line) => JSON.parse(line))], [3, [
    { peers: [] },
    { peers: [{ principal, session, value: "\x9b2J" }] },
  ]]);
});
