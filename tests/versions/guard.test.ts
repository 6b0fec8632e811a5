// The server's side of schema versions, with clients that have no schema and so state versions by hand.
import { assertEquals, assertRejects, assertStringIncludes } from "@std/assert";
import * as z from "zod";
import { type PosternError, ValidationError } from "../../mod.ts";
import type { Patch } from "../../protocol/json/patch.ts";
import { collection, handler, pattern } from "../../runner/builder/mod.ts";
import { RawClient } from "../support/raw_client.ts";
import { World } from "../support/world.ts";

const at = (version: unknown, text = "a") => ({ text, $schemaVersion: version as number });
const codeOf = (write: Promise<unknown>) => write.then(() => "ok", ({ code }) => code);

async function raw() {
  const world = await World.shared("WRITE");
  const hers = await RawClient.inSpace(world, "alice", world.space);
  const commit = (name: string, patch: Patch) => hers.commit("", null, { writes: [[name, patch]] });
  /** Sends the commits in one frame, so that they share a batch. */
  const send = async (...commits: ReturnType<typeof commit>[]) =>
    (await hers.send(...commits)).map(({ error }) => error?.code ?? "ok");
  return Object.assign(world, { hers, commit, send });
}

const stamp = (version: number) => ["set", ["$schemaVersion"], version] as const;
const edit = ["set", ["text"], "b"] as const;

/** What a patch meets in a document at version 3. */
const CASES: [Patch, string][] = [
  [[edit], "outdated"],
  [[["delete", ["text"]]], "outdated"],
  [[["delete", ["$schemaVersion"]]], "outdated"],
  [[edit, stamp(2)], "outdated"],
  [[edit, stamp(3)], "ok"],
  [[edit, stamp(4)], "unmigrated"],
  [[["default", [], at(3)], edit], "outdated"],
  [[["default", [], {}]], "ok"],
  [[["set", [], { text: "b" }]], "outdated"],
  [[["set", [], 7]], "outdated"],
  [[["set", [], at(2)]], "outdated"],
  [[["delete", []], edit], "outdated"],
  [[["set", [], at(3)]], "ok"],
  [[["set", [], at(4)]], "ok"],
  [[["delete", []]], "ok"],
  [[stamp(2)], "ok"],
  [[["increment", ["$schemaVersion"], 1]], "schemaVersion"],
  ...["3", 0, 3.5, null, 10_001].flatMap((data): [Patch, string][] => [
    [[["set", [], at(data)]], "outdated"],
    [[["set", ["$schemaVersion"], data]], "outdated"],
  ]),
];

for (const prefix of [":", "user:", "session:", ":item:notes/", "user:item:notes/"]) {
  Deno.test(`a write must be for its document's schema version, under "${prefix}"`, async () => {
    await using world = await raw();
    const { commit, send } = world;
    const make = (name: string) => commit(prefix + name, [["set", [], at(3)]]);
    const expected = CASES.map(([, code]) => code);
    // In the batch that first gives the space a version, and then with nothing cached.
    const together = await send(
      ...CASES.flatMap(([patch], i) => [make(`a${i}`), commit(`${prefix}a${i}`, patch)]),
    );
    assertEquals(together.filter((_, i) => i % 2), expected);
    await send(...CASES.map((_, i) => make(`b${i}`)));
    for (const document of world.server!.context.cache.find(world.space)!.documents.values()) {
      document.evict();
    }
    assertEquals(
      await send(...CASES.map(([patch], i) => commit(`${prefix}b${i}`, patch))),
      expected,
    );
  });
}

Deno.test("a commit that has read an older document may migrate it in parts", async () => {
  await using world = await raw();
  const [{ version }] = await world.hers.send(world.commit(":a", [["set", [], { text: "a" }]]));
  const migration = { writes: [[":a", [edit, stamp(2)]]], reads: [[":a", version]] };
  assertEquals(await world.send(world.hers.commit("", null, migration)), ["ok"]);
  assertEquals(await world.send(world.commit(":a", [["set", [], {}]])), ["outdated"]);
});

Deno.test("a replacement reads no content until its space has a versioned document", async () => {
  await using world = await World.shared();
  const { client } = world.alice;
  const readsOfReplacement = async () => {
    await world.restart();
    let reads = 0;
    world.faults.intercept = (call, perform) => (call === "readTexts" && reads++, perform());
    await client.cell(world.space, "big").set("x".repeat(20_000));
    return reads;
  };
  await readsOfReplacement();
  assertEquals(await readsOfReplacement(), 0);
  await client.cell(world.space, "versioned").set(at(2));
  assertEquals(await readsOfReplacement(), 1);
});

Deno.test("a write that waited offline while its document was migrated is handed back", async () => {
  await using world = await World.shared("WRITE");
  const [hers, his] = [world.alice, world.bob].map(({ client }) =>
    client.cell<{ text: string }>(world.space, "plan")
  );
  await hers.set({ text: "a" });
  await his.get();
  await world.bob.link.unplug();
  const writing = assertRejects(() => his.key("text").set("late"), ValidationError, "out of date");
  await hers.set(at(2));
  await world.bob.link.plugIn();
  await world.clock.advance(10_000);
  const { code, outcome, input, message } = await writing as PosternError;
  assertEquals([code, outcome, (input as { value?: unknown }).value], [
    "outdated",
    "rejected",
    "late",
  ]);
  assertStringIncludes(message, '"$schemaVersion": 2');
  assertEquals(await his.get(), at(2));
});

Deno.test("a served handler of an older pattern can't overwrite a newer item", async () => {
  const Old = pattern({ name: "old", state: z.object({}) }, () => {
    const notes = collection("notes", { of: "space" });
    return { reset: handler((id: string) => notes.cell(id).set({ text: "" })) };
  });
  await using world = new World();
  world.serve([Old]);
  const { client } = await world.join("alice");
  const { space, handlers: { reset } } = await client.createPiece(await client.createSpace(), Old);
  await client.collection(space, "notes").cell("new").set(at(2));
  assertEquals([await codeOf(reset("new")), await codeOf(reset("other"))], ["outdated", "ok"]);
});
