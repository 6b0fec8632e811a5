import { assert, assertEquals, assertStrictEquals } from "@std/assert";
import * as Y from "yjs";
import { firstState } from "../../host/live/live.ts";
import { insertedText, readText } from "../../host/yjs/mod.ts";
import { keystrokes, startNote, storedText } from "./support.ts";

const OVERDUE = keystrokes(512);

Deno.test("racing compactions lose nothing, and one who was away keeps their editor", async () => {
  await using world = await startNote();
  const { e1, e2 } = OVERDUE.updates;
  await world.note(world.ann).set({ updates: { e1, e2 } });
  const cat = await world.open(world.cat);
  const away = cat.text;
  await world.cat.cutLink();
  await world.note(world.ann).set(OVERDUE);
  await Promise.all([world.ann, world.bob].map((it) => it.spaceAccess(world.space).get()));
  await Promise.all([world.ann, world.bob].map((it) => world.note(it).get()));
  const editors = await Promise.all([world.ann, world.bob].map(world.open));
  editors[1].text.insert(0, "new ");
  await world.settled();
  const tiers = Object.keys((await world.stored()).updates).map((key) => key[0]);
  assertEquals(tiers.sort(), ["e", "m"]);
  await world.cat.restoreLink();
  await world.settled();
  assertStrictEquals(cat.text, away);
  for (const { text } of [cat, ...editors]) assertEquals(String(text), `new ${"x".repeat(512)}`);
});

Deno.test("a compaction drops deleted text and malformed updates, and only one editor makes it", async () => {
  await using world = await startNote();
  const [ann, bob] = [await world.open(world.ann), await world.open(world.bob)];
  ann.text.insert(0, "kept");
  bob.text.doc!.getMap("settings").set("wide", true);
  const written = new Set<string>();
  world.note(world.cat).key("updates").subscribe((state) => {
    if (state.status === "ready") { for (const key in state.value) written.add(key); }
  });
  await world.settled();
  await world.note(world.bob).key("updates").key("bad").set("not base64");
  for (
    const edit of [() => bob.text.insert(4, "y".repeat(40_000)), () => bob.text.delete(4, 40_000)]
  ) {
    edit();
    await world.settled();
    assertEquals(Object.keys((await world.stored()).updates).map((key) => key[0]), ["w"]);
  }
  const stored = await world.stored();
  assertEquals([...written].filter((key) => key[0] === "w").length, 2);
  assert(JSON.stringify(stored.updates).length < 200);
  assertEquals([readText(stored), String(ann.text), String(bob.text)], ["kept", "kept", "kept"]);
});

Deno.test("a compaction that a revoke cuts off leaves nobody's text on the device", async () => {
  await using world = await startNote({ persist: true });
  await world.note(world.ann).set(OVERDUE);
  await world.bob.spaceAccess(world.space).get();
  await world.note(world.bob).get();
  await world.settled();
  const opening = world.open(world.bob);
  const cut = world.bob.cutLink();
  const bob = await opening;
  await cut;
  const shown = (await world.note(world.bob).get())!;
  assertEquals(Object.keys(shown.updates).map((key) => key[0]), ["m"]);
  bob.text.insert(0, "mine");
  await world.ann.revokeSpaceAccess(world.space, world.bob.principal);
  await world.bob.restoreLink();
  const failed = await firstState(world.bob.failedWrites, (all) => all.length > 0);
  assertEquals(failed.map(({ input }) => "value" in input && insertedText(input.value)), ["mine"]);
});

/** An item whose origin is a later item of its own author. Yjs decodes it, and throws on integrating it. */
function selfReferring(): string {
  const encoder = new Y.UpdateEncoderV1();
  for (const number of [1, 1, 7, 0]) encoder.writeLen(number);
  const [id, origin] = [Y.createID(7, 0), Y.createID(7, 5)];
  new Y.Item(id, null, origin, null, null, null, null, new Y.ContentString("!")).write(encoder, 0);
  encoder.writeLen(0);
  return encoder.toUint8Array().toBase64();
}

Deno.test("malformed updates are skipped alike by all, and reported once", async () => {
  await using world = await startNote();
  const ann = await world.open(world.ann);
  const shown = ann.text;
  const { first } = storedText((doc) => doc.getText().insert(0, "half")).updates;
  const bad = {
    number: 7,
    base64: "%%%",
    bytes: "/////w==",
    cut: Uint8Array.fromBase64(first).slice(0, -1).toBase64(),
    cycle: selfReferring(),
  };
  for (const [key, value] of Object.entries(bad)) {
    world.note(world.bob).key("updates").key(key).set(value as string);
  }
  shown.insert(0, "sound");
  await world.settled();
  const cat = await world.open(world.cat);
  assertStrictEquals(ann.text, shown);
  for (const { text, malformed } of [ann, cat]) {
    assertEquals(String(text), "sound");
    assertEquals(malformed.map(({ path }) => path![1]), Object.keys(bad));
  }
  assertEquals(readText(await world.stored()), "sound");
});

Deno.test("an update that throws only in this document is left out, and the editor is made anew", async () => {
  await using world = await startNote();
  const source = new Y.Doc();
  source.getArray("list").push([Y.Array.from([1, 2])]);
  source.getArray("list").delete(0);
  const { clientID } = source;
  await world.note(world.ann).set({ updates: { first: Y.encodeStateAsUpdate(source).toBase64() } });
  const ann = await world.open(world.ann);
  ann.text.insert(0, "sound");
  // It reuses the ids of items that have been collected.
  const { first: clash } = storedText((doc) => {
    doc.clientID = clientID;
    doc.getText().insert(0, "clashing");
  }).updates;
  await world.settled();
  await world.note(world.bob).key("updates").key("clash").set(clash);
  await world.settled();
  assertEquals([String(ann.text), readText(await world.stored())], ["sound", "sound"]);
  assertEquals(ann.malformed.map(({ path }) => path), [["updates", "clash"]]);
});
