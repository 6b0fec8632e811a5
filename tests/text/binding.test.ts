import { assert, assertEquals, assertRejects, assertStrictEquals, assertThrows } from "@std/assert";
import * as Y from "yjs";
import { firstState } from "../../host/live/live.ts";
import { bindText, insertedText, readText } from "../../host/yjs/mod.ts";
import { AuthorizationError, ClosedError, ValidationError } from "../../mod.ts";
import { startNote, storedText } from "./support.ts";

Deno.test("edits merge, also those made offline, and no editor is replaced", async () => {
  await using world = await startNote();
  const [ann, bob] = [await world.open(world.ann), await world.open(world.bob)];
  const texts = [ann.text, bob.text];
  ann.text.insert(0, "middle");
  await world.settled();
  await world.bob.cutLink();
  for (const letter of "after") bob.text.insert(bob.text.length, letter);
  bob.text.delete(0, 1);
  ann.text.insert(0, "before ");
  const { state } = bob.binding;
  assert(state.status === "ready" && state.stale);
  await firstState(bob.binding, (state) => state.status === "ready" && state.pending);
  await world.bob.restoreLink();
  await world.settled();
  assertEquals(texts.map(String), ["before iddleafter", "before iddleafter"]);
  assertEquals(readText(await world.stored()), "before iddleafter");
  assertEquals({ ...bob.binding.state, value: 0 }, {
    status: "ready",
    value: 0,
    stale: false,
    pending: false,
  });
});

Deno.test("edits that were gathered come ahead of a later write, wait or close", async () => {
  await using world = await startNote({ persist: true });
  const { space, participants } = world;
  let bob = await world.open(world.bob);
  const type = (word: string) => {
    for (const letter of word) bob.text.insert(bob.text.length, letter);
  };
  type("one ");
  const seen = await world.bob.transact(space, (tx) => readText(tx.cell("note").get()));
  assertEquals(seen, "one ");

  await world.bob.cutLink();
  type("two ");
  await world.restart("bob");
  bob = await world.open(participants.bob);
  assertEquals(String(bob.text), "one two ");
  await participants.bob.restoreLink();
  await world.settled();

  type("three");
  await participants.bob.close();
  assertEquals(readText(await world.stored()), "one two three");
  assertEquals(bob.refused, []);
});

Deno.test("a lowered writer's edits are taken back, and handed over together", async () => {
  await using world = await startNote();
  await world.note(world.ann).set(storedText((doc) => doc.getText().insert(0, "kept")));
  const bob = await world.open(world.bob);
  const log: string[] = [];
  bob.binding.mount(({ doc }) => {
    log.push(`create ${doc.getText()}`);
    return () => log.push(`destroy ${doc.getText()}`);
  });
  await world.bob.cutLink();
  await world.ann.grantSpaceAccess(world.space, world.bob.principal, "READ");
  for (const letter of " mix") bob.text.insert(bob.text.length, letter);
  bob.text.delete(7, 1);
  bob.text.insert(7, "ne");
  bob.text.insert(0, "also");
  await world.bob.restoreLink();
  await world.settled();
  assertEquals(String(bob.text), "kept");
  assertEquals(log, ["create kept", "destroy ", "create kept"]);
  assertEquals(bob.refused.map(({ text, error }) => [text, error.code]), [[
    " mine\nalso",
    "level",
  ]]);
});

Deno.test("a revoke empties the text and its undo history, and a regrant brings it back", async () => {
  await using world = await startNote({ persist: true });
  const [ann, bob] = [await world.open(world.ann), await world.open(world.bob)];
  ann.text.insert(0, "secret plans");
  await world.settled();
  const old = bob.text;
  const undo = new Y.UndoManager(old);
  old.delete(0, 7);
  await world.settled();
  await world.bob.cutLink();
  old.insert(0, "mine");
  await world.ann.revokeSpaceAccess(world.space, world.bob.principal);
  let atEvent;
  world.bob.addEventListener("spaceaccesslost", () => {
    atEvent = [bob.binding.state.status, String(old), old.doc!.isDestroyed];
  });
  await world.bob.restoreLink();
  await world.settled();
  assertEquals(atEvent, ["denied", "", true]);
  while (undo.undo());
  assertEquals(String(old), "");
  assert(!new TextDecoder().decode(Y.encodeStateAsUpdate(old.doc!)).includes("secret"));
  await assertRejects(() => bob.binding.get(), AuthorizationError);
  const failed = await firstState(world.bob.failedWrites, (all) => all.length > 0);
  assertEquals(failed.map(({ input }) => "value" in input && insertedText(input.value)), ["mine"]);
  await world.bob.persisted();
  await world.settled();
  assertEquals(bob.refused.map(({ text }) => text), ["mine"]);

  await world.ann.grantSpaceAccess(world.space, world.bob.principal, "WRITE");
  await firstState(bob.binding, ({ status }) => status === "ready");
  assertEquals(String(bob.text), "plans");
});

Deno.test("a reader's editor stays when Yjs tidies formatting after others' edits", async () => {
  await using world = await startNote();
  await world.note(world.ann).set(storedText((doc) => doc.getText().insert(0, "some words")));
  const [ann, bob, cat] = await Promise.all([world.ann, world.bob, world.cat].map(world.open));
  const shown = cat.text;
  let tidied = 0;
  shown.doc!.on("afterTransaction", ({ local, deleteSet }) => {
    if (local) tidied += deleteSet.clients.size;
  });
  ann.text.format(0, 10, { bold: true });
  bob.text.format(0, 10, { bold: true });
  await world.settled();
  assert(tidied > 0);
  assertStrictEquals(cat.text, shown);
  assertEquals([cat.refused, shown.toDelta()], [[], ann.text.toDelta()]);
});

Deno.test("a text follows its document's deletion, and leaves another value alone", async () => {
  await using world = await startNote();
  const bob = await world.open(world.bob);
  bob.text.insert(0, "gone");
  await world.settled();
  await world.note(world.ann).delete();
  await world.settled();
  assertEquals(String(bob.text), "");

  await world.ann.cell(world.space, "note").set({ title: "Plans" });
  await world.settled();
  const error = await assertRejects(() => bob.binding.get(), ValidationError);
  assertEquals([error.code, await world.stored()], ["text", { title: "Plans" }]);

  await world.note(world.ann).set(storedText((doc) => doc.getText().insert(0, "again")));
  await world.settled();
  const { text } = bob;
  assertEquals(String(text), "again");
  bob.binding.close();
  assertEquals(String(text), "");
  await assertRejects(() => bob.binding.get(), ClosedError);

  const { space, ann } = world;
  assertThrows(() => bindText(ann, space, "note", { onrefused() {} } as never), ValidationError);
  assertThrows(() => bindText(ann, "space", "note"), ValidationError);
});
