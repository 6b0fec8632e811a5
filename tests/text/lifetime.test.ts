// Edits and compactions that are on their way when a document, an access or a page ends.
import { assert, assertEquals } from "@std/assert";
import { insertedText } from "../../host/yjs/mod.ts";
import { startDesk, type } from "./desk.ts";
import { keystrokes, storedText } from "./support.ts";

const OVERDUE = keystrokes(512);
const DAY = 86_400_000;

for (const [what, left] of [["a deletion", 0], ["an older copy", 2]] as const) {
  Deno.test(`a compaction on its way does not undo ${what}`, async () => {
    await using world = await startDesk();
    const { bob, draft } = world;
    await draft.set(OVERDUE);
    bob.link.tamperUp = (message) => message.type === "commit" ? [] : message;
    const editor = await world.open(bob);
    const shown = await bob.client.cell<typeof OVERDUE>(world.space, "draft").get();
    assertEquals(Object.keys(shown!.updates).map((key) => key[0]), ["m"]);
    await bob.link.unplug();
    bob.link.tamperUp = undefined;
    const older = { updates: Object.fromEntries(Object.entries(OVERDUE.updates).slice(0, left)) };
    await (left ? draft.set(older) : draft.delete());
    await bob.link.plugIn();
    assertEquals(await world.stored("draft"), left ? older : undefined);
    assertEquals(String(editor.text), "x".repeat(left));
  });
}

Deno.test("an edit on its way to a deleted text is handed back", async () => {
  await using world = await startDesk();
  await world.draft.set(keystrokes(2));
  const editor = await world.open(world.bob);
  await world.bob.link.unplug();
  editor.text.insert(2, "late");
  await world.draft.delete();
  await world.bob.link.plugIn();
  assertEquals(await world.stored("draft"), undefined);
  assertEquals([String(editor.text), editor.refused.map(({ text }) => text)], ["", ["late"]]);
});

for (const when of ["unsent", "unanswered", "sent after the news"]) {
  Deno.test(`edits on their way to a replaced text are handed back once: ${when}`, async () => {
    await using world = await startDesk();
    const { bob, draft } = world;
    await draft.set(keystrokes(2));
    const editor = await world.open(bob);
    if (when === "unsent") await bob.link.unplug();
    else bob.link.wire[when === "unanswered" ? "down" : "up"].hold();
    if (when === "unanswered") await draft.set(storedText((doc) => doc.getText().insert(0, "new")));
    type(editor.text, "later");
    editor.text.delete(6, 1);
    await world.clock.advance(100);
    if (when !== "unanswered") await draft.set(storedText((doc) => doc.getText().insert(0, "new")));
    await world.idle();
    if (when !== "unsent") await bob.link.unplug();
    await bob.link.plugIn();
    await world.idle();
    const handedBack = () => editor.refused.map(({ text, error }) => [text, error.outcome]);
    assertEquals([String(editor.text), handedBack()], ["new", [["late", "unknown"]]]);
    type(editor.text, "s");
    await world.idle();
    assertEquals([await world.read(), handedBack().length], ["news", 1]);
  });
}

Deno.test("a compaction removes old receipts, and their bindings can still edit", async () => {
  await using world = await startDesk();
  const { alice, bob, draft } = world;
  const idle = await world.open(bob);
  idle.text.insert(0, "a");
  await world.idle();
  const [own] = Object.entries((await draft.get({ fresh: true }))!.latest!);
  const { day } = own[1];
  const receipts = (name: string, count: number, day: number) =>
    Array.from({ length: count }, (_, i) => [`${name}${i}`, { edit: 0, day }] as const);
  const kept = [...receipts("recent", 5, day + 25), ...receipts("last", 64, day)];
  alice.clock.skew = bob.clock.skew = 30 * DAY;
  await draft.update((stored) => ({
    updates: { ...stored!.updates, ...OVERDUE.updates },
    latest: Object.fromEntries([own, ...receipts("old", 500, day), ...kept]),
  }));
  await world.open(alice);
  assertEquals(Object.entries((await draft.get({ fresh: true }))!.latest!), kept as unknown);
  for (const letter of "bcd") {
    type(idle.text, letter);
    await world.clock.advance(100);
  }
  assertEquals([idle.refused, (await world.read()).slice(-3)], [[], "bcd"]);
  assertEquals(Object.keys((await draft.get())!.latest!).length, kept.length + 1);
});

Deno.test("edits that are being gathered at a revoke are in failedWrites", async () => {
  await using world = await startDesk();
  const { alice, bob, space } = world;
  const editor = await world.open(bob);
  type(editor.text, "sent");
  await bob.client.synced(space);
  type(editor.text, "late");
  await alice.client.revokeSpaceAccess(space, bob.did);
  await world.clock.advance(100);
  assertEquals(editor.refused.map(({ text }) => text), ["late"]);
  await world.kill(bob);
  const { client } = await world.openTab();
  await client.persisted();
  const inputs = client.failedWrites.state.map(({ input }) => input);
  assertEquals(inputs.map((input) => "value" in input && insertedText(input.value)), ["late"]);
});

for (const event of ["visibilitychange", "pagehide", "beforeunload", "hidden", "no event"]) {
  Deno.test(`gathered edits are written when a page ends: ${event}`, async () => {
    await using world = await startDesk();
    const editor = await world.open(world.bob);
    await world.bob.link.unplug();
    const page = { hidden: event === "hidden", defaultView: new EventTarget() };
    assert(!("document" in globalThis));
    Object.assign(globalThis, { document: page });
    try {
      type(editor.text, "last");
      page.defaultView.dispatchEvent(new Event(event));
    } finally {
      Reflect.deleteProperty(globalThis, "document");
    }
    await world.clock.advance(10);
    await world.kill(world.bob);
    await (await world.openTab()).client.synced();
    assertEquals(await world.read(), event === "no event" ? "l" : "last");
  });
}
