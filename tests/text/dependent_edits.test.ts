import { assertEquals } from "@std/assert";
import * as Y from "yjs";
import { bindText, insertedText } from "../../host/yjs/mod.ts";
import { startDesk } from "./desk.ts";
import type { Stored } from "./support.ts";

async function startDraft() {
  const world = await startDesk();
  (await world.open(world.alice)).text.insert(0, "Dear all");
  await world.idle();
  return world;
}

Deno.test("kept edits that build on a refused paste all fail, and delete nothing", async () => {
  await using world = await startDraft();
  const { text } = await world.open(world.bob);
  await world.bob.link.unplug();
  const paste = "x".repeat(5_000);
  for (
    const edit of [
      () => text.insert(8, paste),
      () => text.insert(5_008, "!"),
      () => text.delete(0, 5),
    ]
  ) {
    edit();
    await world.bob.client.persisted();
  }
  await world.kill(world.bob);
  world.options = { limits: { documentBytes: 4_000 } };
  await world.restart();
  const { client } = await world.openTab();
  await client.synced();
  const failed = client.failedWrites.state.map(({ input }) =>
    input.kind === "set" && insertedText(input.value)
  );
  assertEquals(failed, [paste, "!", ""]);
  assertEquals(await world.read(), "Dear all");
});

/** Bob's first tab is offline, and has an edit at the end of the text that his second tab shows. */
async function startTabs(edit: string) {
  const world = await startDraft();
  const other = await world.openTab();
  const [first, second] = [await world.open(world.bob), await world.open(other)];
  await world.bob.link.unplug();
  first.text.insert(8, edit);
  await world.bob.client.persisted();
  await world.clock.advance(100);
  const refused = () =>
    [first, second].map((tab) => tab.refused.map(({ text, error }) => [text, error.outcome]));
  return Object.assign(world, { other, first, second, refused });
}

Deno.test("another tab's edit does not bring in one that was rejected", async () => {
  await using world = await startTabs(", hello");
  const { alice, bob, other, second, space } = world;
  await other.link.unplug();
  second.text.insert(15, " again");
  await alice.client.grantSpaceAccess(space, bob.did, "READ");
  await bob.link.plugIn();
  await alice.client.grantSpaceAccess(space, bob.did, "WRITE");
  await other.link.plugIn();
  await world.clock.advance(10_000);
  assertEquals(world.refused(), [[[", hello", "rejected"]], [[" again", "rejected"]]]);
  assertEquals([await world.read(), `${second.text}`], ["Dear all", "Dear all"]);
});

Deno.test("an edit lands after the other tab's that it builds on, also once that is compacted", async () => {
  await using world = await startTabs(", hello");
  const { bob, other, first, second } = world;
  await other.link.unplug();
  second.text.insert(15, " again");
  await bob.link.plugIn();
  for (
    const edit of [
      () => first.text.insert(0, "x".repeat(60_000)),
      () => first.text.delete(0, 60_000),
    ]
  ) {
    edit();
    await world.clock.advance(5_000);
  }
  const { updates } = (await world.draft.get({ fresh: true }))!;
  assertEquals(Object.keys(updates).map((key) => key[0]), ["w"]);
  await other.link.plugIn();
  await world.clock.advance(10_000);
  assertEquals([await world.read(), world.refused()], ["Dear all, hello again", [[], []]]);
});

Deno.test("of the edits that overtake a stuck tab's, only one that builds on it is handed back", async () => {
  await using world = await startTabs(", hello");
  const { first, second } = world;
  second.text.insert(0, "PS: ");
  await world.clock.advance(100);
  second.text.insert(19, " again");
  await world.clock.advance(10_000);
  assertEquals(world.refused(), [[], [[" again", "rejected"]]]);
  await world.bob.link.plugIn();
  assertEquals(
    [await world.read(), `${first.text}`, `${second.text}`],
    Array(3).fill("PS: Dear all, hello"),
  );
});

Deno.test("an update that goes while it waits for its predecessor never shows", async () => {
  await using world = await startDraft();
  const { text } = await world.open(world.bob);
  const [doc, updates] = [new Y.Doc(), [] as string[]];
  doc.on("update", (update: Uint8Array) => updates.push(update.toBase64()));
  for (const word of ["first", " second", " third"]) {
    doc.getText("ps").insert(doc.getText("ps").length, word);
  }
  const stored = world.alice.client.cell<Stored>(world.space, "draft").key("updates");
  await stored.key("e1").set(updates[1]);
  await stored.key("e2").set(updates[2]);
  await world.idle();
  await stored.key("e2").delete();
  await world.idle();
  await stored.key("e0").set(updates[0]);
  await world.idle();
  assertEquals(`${text.doc!.getText("ps")}`, "first second");
});

Deno.test("edits whose answers a revoke cut off are all there after a regrant", async () => {
  await using world = await startDraft();
  const { alice, bob, space } = world;
  using binding = bindText(bob.client, space, "draft", { onRefused() {} });
  const read = async () => (await binding.get()).doc.getText();
  const text = await read();
  bob.link.wire.down.hold();
  for (const letter of "abc") {
    text.insert(text.length, letter);
    await world.clock.advance(100);
  }
  await alice.client.revokeSpaceAccess(space, bob.did);
  await bob.link.unplug();
  await bob.link.plugIn();
  assertEquals(binding.state.status, "denied");
  await alice.client.grantSpaceAccess(space, bob.did, "WRITE");
  await world.idle();
  assertEquals(`${await read()}`, "Dear allabc");
});
