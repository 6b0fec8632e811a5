import { assertEquals, assertStringIncludes } from "@std/assert";
import { fails, ok, start, startScene } from "../cli/command.ts";

Deno.test("a guest queries, counts and watches under a space that they can't read", async () => {
  await using scene = await startScene();
  const { alice, bob } = scene;
  const org = await ok(["space", "create"], alice);
  const project = await ok(["space", "create", "--parent", org], alice);
  await ok(["item", "add", "tasks", '{"rank": 1}', "--space", org], alice);
  const id = await ok(["item", "add", "tasks", '{"rank": 2}', "--space", project], alice);
  const under = ["tasks", "--under", org];
  await using watching = start(["query", ...under, "--watch", "--json", "--count", "2"], bob);
  await watching.stdout.shows(/items/);
  await ok(["acl", "set", bob.did, "READ", "--space", project], alice);
  const item = JSON.stringify({ space: project, id, value: { rank: 2 } });
  assertEquals((await watching.ended).stdout, `{"items":[]}\n{"items":[${item}]}\n`);
  assertEquals(await ok(["query", ...under, "--all"], bob), item);
  assertEquals([await ok(["count", ...under], bob), await ok(["count", ...under], alice)], [
    "1",
    "2",
  ]);
  assertStringIncludes(await fails(2, ["query", ...under, "--space", org], bob), "not both");
});
