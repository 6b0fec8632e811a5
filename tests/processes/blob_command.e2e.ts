import { assertEquals, assertMatch, assertStringIncludes } from "@std/assert";
import { readKeyFile } from "../../host/cli/connection/key_file.ts";
import { RuntimeClient } from "../../mod.ts";
import { holdName } from "../../protocol/blobs/holds.ts";
import { idOf } from "../../protocol/document/document_name.ts";
import { fails, ok, startScene } from "../cli/command.ts";

Deno.test("the command lists, collects and deletes blobs, and an import keeps their holds", async () => {
  await using scene = await startScene();
  const { alice, owner, space } = scene;
  const identity = await readKeyFile(alice.env.POSTERN_IDENTITY);
  await using client = await RuntimeClient.connect({ url: alice.env.POSTERN_URL, identity });
  const [held, unused] = [await client.putBlob(space, "held"), await client.putBlob(space, "x")];
  await owner.write(idOf(holdName("root", held.hash)), { count: 1 });
  const copy = ["--space", await client.createSpace()];
  await ok(["import", "-", ...copy], { ...alice, stdin: await ok(["export"], alice) });

  const collect = ["blob", "collect", "--grace", "0s", "--json", ...copy];
  assertEquals(JSON.parse(await ok(collect, alice)), { collected: [], spared: [unused] });
  assertEquals(JSON.parse(await ok([...collect, "--all"], alice)).collected, [unused]);
  const line = new RegExp(`^${held.hash}  4  held  \\S+Z  ${alice.did}$`);
  assertMatch(await ok(["blob", "ls", ...copy], alice), line);
  assertStringIncludes(await fails(3, ["blob", "delete", held.hash, ...copy], alice), "is held");
  await ok(["blob", "delete", held.hash, "--force", ...copy], alice);
  assertEquals(await ok(["blob", "ls", ...copy], alice), "");
});
