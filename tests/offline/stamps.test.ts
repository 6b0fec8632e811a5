import { assert, assertEquals } from "@std/assert";
import { callServer } from "../../host/client/requests.ts";
import { coreOf } from "../../host/core/core.ts";
import { fateOf, type StampRecord, STAMPS_VIEW } from "../../protocol/document/stamp.ts";
import { track } from "../support/observe.ts";
import { RawClient } from "../support/raw_client.ts";
import { World } from "../support/world.ts";

const SPACE_BYTES = 8_000;

/** Bob writes with the stamps that a test gives him. */
async function stamped(spaceBytes?: number) {
  const world = await World.shared("WRITE", spaceBytes ? { limits: { spaceBytes } } : {});
  const raw = await RawClient.inSpace(world, "bob", world.space);
  let watch = 1;
  return Object.assign(world, {
    async write(value: unknown, tab: string, n = 1) {
      const messages = await raw.send(raw.commit(":note", value, { stamp: [tab, n, 1] }));
      return messages.find(({ type }) => type.startsWith("commit/"))!.type;
    },
    async record(): Promise<StampRecord> {
      const messages = await raw.send({ type: "watch", watches: [[++watch, 1, STAMPS_VIEW]] });
      await raw.send({ type: "unwatch", watches: [watch] });
      return messages.find(({ type }) => type === "watch/document")!.value;
    },
    /** Alice adds to the space until it takes no more. Returns how many characters that was. */
    async fill(id: string) {
      let length = 0;
      for (let step = SPACE_BYTES; step >= 1; step = Math.floor(step / 2)) {
        const write = track(
          world.alice.client.cell(world.space, id).set("x".repeat(length + step)),
        );
        await world.idle();
        if (write.status === "resolved") length += step;
      }
      return length;
    },
  });
}

Deno.test("in a full space a stamp refuses no write that shrinks, and its record stays small", async () => {
  await using world = await stamped(SPACE_BYTES);
  await world.write("x".repeat(20), "first");
  await world.fill("filler");
  for (let i = 1; i <= 10; i++) {
    assertEquals(await world.write("x".repeat(20 - i), `tab${i}`), "commit/applied");
  }
  assertEquals(Object.keys((await world.record()).tabs!).length, 4);
  assertEquals(await world.write("x".repeat(100), "last"), "commit/failed");
});

Deno.test("a former member's stamps take none of a space's quota, and are in no export", async () => {
  await using world = await stamped(SPACE_BYTES);
  const { alice, bob, space } = world;
  await alice.client.grantSpaceAccess(space, bob.did, "OWNER");
  const room = await world.fill("filler");
  await alice.client.cell(space, "filler").delete();
  for (let i = 0; i < 50; i++) await world.write("hello", `tab${i}`);
  const exported = JSON.stringify(
    await callServer(coreOf(bob.client), { space, kind: "export", args: {} }),
  );
  assertEquals([exported.includes("hello"), exported.includes("tab1")], [true, false]);
  assert(await world.fill("filler") < room - 1_000);
  await alice.client.revokeSpaceAccess(space, bob.did);
  await alice.client.cell(space, "filler").delete();
  // The list has changed a little.
  assert(await world.fill("filler") > room - 300);
});

Deno.test("a tab that was forgotten and writes again has no earlier write called skipped", async () => {
  await using world = await stamped();
  await world.write("applied", "old");
  for (let i = 0; i < 128; i++) await world.write(i, `tab${i}`);
  await world.write("again", "old", 2);
  const record = await world.record();
  assertEquals([1, 2].map((n) => fateOf(record, { tab: "old", n, sentSince: 0 })), [
    "unknown",
    "applied",
  ]);
});
