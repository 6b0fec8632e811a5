import { assertEquals, assertStringIncludes } from "@std/assert";
import { fails, ok, run, startScene } from "../cli/command.ts";
import { killAndResume, MODES, startRig } from "../versions/migration_rig.ts";

// `deno task bench:migration` does the same with 200,000 items.
for (const mode of MODES) {
  Deno.test(`a migration outlasts a killed command and a killed server, beside writers: ${mode}`, async () => {
    await using rig = await startRig(mode, 20_000);
    await killAndResume(rig);
  });
}

Deno.test("postern schema migrate prints what it left, and exits with 1 until nothing is", async () => {
  await using scene = await startScene();
  const { alice, bob, space } = scene;
  const command = ["schema", "migrate", "tests/versions/fixture/prices.ts"];
  await ok(["set", "item:prices/good", '{"title": "Tea", "price": 2, "edits": 0}'], alice);
  await ok(["set", "item:prices/bad", '{"price": 2}'], alice);

  const dry = await run([...command, "--dry-run", "--space", space], alice);
  assertEquals(dry.code, 1);
  assertStringIncludes(dry.stdout, `${space} "prices" "bad": The value does not fit`);
  assertStringIncludes(dry.stdout, "Would migrate 1 document in 1 space, with 1 problem.");
  await ok(["set", "item:prices/bad", '{"title": "Milk", "price": 1, "edits": 0}'], alice);
  const stranger = await run(command, bob);
  assertStringIncludes(stranger.stdout, "Migrated 0 documents in 0 spaces");
  assertStringIncludes(stranger.stderr, "can write no space");
  assertStringIncludes(await fails(2, command.slice(1), alice), "postern schema migrate");
  assertStringIncludes(await ok(command, alice), "Migrated 2 documents");
  assertStringIncludes(
    await fails(2, ["schema", "migrate", "tests/support/process.ts"], alice),
    "exports no",
  );
});
