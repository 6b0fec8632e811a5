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

Deno.test("an edit that builds on an offline tab's edit shows without waiting for that tab", async () => {
  await using world = await startDraft();
  const other = await world.openTab();
  const [first, second] = [(await world.open(world.bob)).text, (await world.open(other)).text];
  await world.bob.link.unplug();
  first.insert(8, ", hello");
  await world.bob.client.persisted();
  await world.clock.advance(100);
  second.insert(15, " again");
  await world.clock.advance(10_000);
  assertEquals(await world.read(), "Dear all, hello again");
  await world.bob.link.plugIn();
  assertEquals(
    [await world.read(), `${first}`, `${second}`],
    Array(3).fill("Dear all, hello again"),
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
