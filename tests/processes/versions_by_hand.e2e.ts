import { assertEquals, assertStringIncludes } from "@std/assert";
import { fails, ok, startScene } from "../cli/command.ts";
import { outcome, sharedSite } from "../http/site.ts";

Deno.test("HTTP shows a document's schema version, and takes a replacement only with it", async () => {
  await using site = await sharedSite("READ");
  const { alice } = site;
  const item = `${site.base}/collections/tasks/items/a`;
  await alice.write(item, { rank: 1, $schemaVersion: 2 });
  assertEquals(await outcome(alice.send("PUT", item, { rank: 2 })), "400 outdated");
  await alice.write(item, { ...await alice.read(item) as object, rank: 3 });
  assertEquals(await alice.read(`${site.base}/collections/tasks/query`), {
    items: [{ id: "a", value: { rank: 3, $schemaVersion: 2 } }],
  });
});

Deno.test("the command says how to repair a versioned document, and can put a wrong version right", async () => {
  await using scene = await startScene();
  const { alice } = scene;
  await ok(["set", "plan", '{"rank": 1, "$schemaVersion": 9999}'], alice);
  const refusal = await fails(2, ["set", "plan", "--path", "rank", "2"], alice);
  assertStringIncludes(refusal, "set the path $schemaVersion alone");
  await ok(["set", "plan", "--path", "$schemaVersion", "2"], alice);
  await ok(["set", "plan", '{"rank": 2, "$schemaVersion": 2}'], alice);
  const older = await Deno.makeTempFile();
  await Deno.writeTextFile(older, '{"id": "plan", "value": {"rank": 0}}\n');
  assertStringIncludes(await fails(2, ["import", older, "--overwrite"], alice), "out of date");
  await Deno.remove(older);
  assertEquals(JSON.parse(await ok(["get", "plan"], alice)), { rank: 2, $schemaVersion: 2 });
});
