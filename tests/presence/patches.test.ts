import { assertEquals } from "@std/assert";
import { patched } from "../../protocol/json/draft.ts";
import { Room } from "../../storage/server/presence/room.ts";
import { didOf } from "../support/keys.ts";
import { seededRandom } from "../support/manual_clock.ts";

Deno.test("a patch brings a copy of any age up to date, also past the departures that a room remembers", () => {
  const [room, random, principal] = [new Room(), seededRandom(1), didOf("alice")];
  const read = () => JSON.parse(room.documentFor("self"));
  const copies = [];
  for (let step = 0; step < 3_000; step++) {
    if (step % 100 === 50) copies.push({ revision: room.revision, value: read() });
    const id = `peer${Math.floor(step / 3 + 20 * random())}`;
    if (random() < 0.6) room.set(id, principal, `${step}`);
    else room.delete(id);
  }
  const anew = new Set<boolean>();
  for (const { revision, value } of copies) {
    const patch = JSON.parse(room.patchSince(revision));
    anew.add(patch[0][1].length === 1);
    assertEquals(patched(value, patch), read());
  }
  assertEquals(anew, new Set([true, false]));
});
