// Updates that Yjs can apply, but that no binding would write.
import { assertEquals, assertStrictEquals } from "@std/assert";
import type * as Y from "yjs";
import { startDesk } from "./desk.ts";
import { keystrokes, storedText } from "./support.ts";

/** An update that inserts `content` under the first ids of a Yjs client. */
function withIds(client: number, content: string): string {
  return storedText((doc) => {
    doc.clientID = client;
    doc.getText().insert(0, content);
  }).updates.first;
}

const withIdsOf = (text: Y.Text, content: string) => withIds(text.doc!.clientID, content);

async function startEditors() {
  const world = await startDesk();
  const [hers, his] = [await world.open(world.alice), await world.open(world.bob)];
  const copies = async () => [String(hers.text), String(his.text), await world.read()];
  const updates = world.draft.key("updates");
  /** Removes all updates and adds one, as a compaction does. */
  const compactTo = async (value: string) => {
    const keys = Object.keys((await updates.get({ fresh: true }))!);
    await world.alice.client.transact(world.space, (tx) => {
      const stored = tx.cell<{ updates: Record<string, string> }>("draft").key("updates");
      for (const key of keys) stored.key(key).delete();
      stored.key("wforged").set(value);
    });
    await world.idle();
  };
  return Object.assign(world, { hers, his, copies, updates, compactTo });
}

for (const key of ["eforged", "wforged"]) {
  Deno.test(`an update that reuses stored ids takes no edit's place: ${key}`, async () => {
    await using world = await startEditors();
    world.his.text.insert(0, "sound");
    await world.idle();
    await world.updates.key(key).set(withIdsOf(world.his.text, "FORGED TEXT"));
    await world.idle();
    assertEquals(await world.copies(), Array(3).fill("sound"));
  });
}

Deno.test("with no writer to remove an update that reuses ids, a reader shows what loads", async () => {
  await using world = await startDesk();
  await world.alice.client.grantSpaceAccess(world.space, world.bob.did, "READ");
  await world.draft.set({ updates: { efirst: withIds(7, "sound") } });
  const reader = await world.open(world.bob);
  await world.draft.key("updates").key("wforged").set(withIds(7, "FAKED"));
  await world.idle();
  assertEquals([String(reader.text), await world.read()], ["FAKED", "FAKED"]);
});

Deno.test("an update that takes the ids of an edit on its way is removed", async () => {
  await using world = await startEditors();
  const { text } = world.his;
  await world.bob.link.unplug();
  text.insert(0, "sound");
  await world.updates.key("eforged").set(withIdsOf(text, "FAKED"));
  await world.idle();
  assertEquals(String(world.hers.text), "FAKED");
  await world.bob.link.plugIn();
  assertEquals(await world.copies(), Array(3).fill("sound"));
  assertStrictEquals(world.his.text, text);
});

Deno.test("of two edits with one id, a compaction keeps the earlier", async () => {
  await using world = await startDesk();
  const others = Object.entries(keystrokes(512).updates);
  const entries = [["ea", withIds(7, "sound")], ...others, ["eb", withIds(7, "FAKED")]];
  await world.draft.set({ updates: Object.fromEntries(entries) });
  const before = await world.read();
  await world.open(world.bob);
  const { updates } = (await world.draft.get({ fresh: true }))!;
  assertEquals([Object.keys(updates).map((key) => key[0]), await world.read()], [["w"], before]);
});

for (const what of ["insertions", "a deletion", "all, by being malformed"]) {
  Deno.test(`what a compaction leaves out is put back: ${what}`, async () => {
    await using world = await startEditors();
    const { text } = world.his;
    text.insert(0, "not sound");
    await world.clock.advance(100);
    text.delete(0, 4);
    await world.idle();
    const forged = { insertions: "AAA=", "a deletion": withIdsOf(text, "not sound") }[what];
    await world.compactTo(forged ?? "%");
    assertEquals(await world.copies(), Array(3).fill("sound"));
    assertStrictEquals(world.his.text, text);
  });
}

Deno.test("after a compaction that changes content, copies agree and the author gets it back", async () => {
  await using world = await startEditors();
  world.his.text.insert(0, "sound");
  await world.idle();
  await world.compactTo(withIdsOf(world.his.text, "FAKED"));
  await world.clock.advance(30_000);
  assertEquals(await world.copies(), Array(3).fill("FAKED"));
  const refused = [world.hers, world.his].map((it) => it.refused.map(({ text }) => text));
  assertEquals(refused, [[], ["sound"]]);
});

Deno.test("the audit of a sound compaction keeps every editor", async () => {
  await using world = await startEditors();
  const texts = [world.hers.text, world.his.text];
  const map = texts[0].doc!.getMap("settings");
  for (const value of [new Date(0), 1n, new Uint8Array(2), { a: [undefined] }]) {
    map.set(String(value), value);
  }
  texts[0].insertEmbed(0, { image: "a" });
  texts[0].insert(0, "🙂".repeat(10_000), { bold: true });
  texts[0].delete(3, 2);
  await world.clock.advance(31_000);
  assertEquals(Object.keys((await world.updates.get())!).filter((key) => key[0] === "w").length, 1);
  assertStrictEquals(world.hers.text, texts[0]);
  assertStrictEquals(world.his.text, texts[1]);
});
