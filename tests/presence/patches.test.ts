import { assert, assertEquals } from "@std/assert";
import { z } from "zod";
import { patched } from "../../protocol/json/draft.ts";
import { PeerList } from "../../protocol/presence/peers.ts";
import type { RoomDocument } from "../../protocol/presence/room.ts";
import { Room } from "../../storage/server/presence/room.ts";
import { didOf } from "../support/keys.ts";
import { seededRandom } from "../support/manual_clock.ts";

Deno.test("a patch brings a copy of any age up to date, seat by seat or all at once", () => {
  const [room, random, principal] = [new Room(), seededRandom(1), didOf("alice")];
  const read = () => JSON.parse(room.documentFor("self"));
  const expected = new Map();
  const copies = [];
  const isWhole = new Set<boolean>();
  for (let step = 0; step < 300; step++) {
    if (step % 20 === 0) copies.push({ revision: room.revision, value: read() });
    const id = `peer${Math.floor(step / 10 + 20 * random())}`;
    if (random() < 0.6) {
      room.set(id, principal, `${step}`);
      expected.set(id, step);
    } else {
      room.delete(id);
      expected.delete(id);
    }
    for (const { revision, value } of step % 5 === 0 ? copies : []) {
      const patch = JSON.parse(room.patchSince(revision));
      isWhole.add(patch.at(-1)?.[1].length === 1);
      const peers = new PeerList().of(patched(value, patch) as RoomDocument);
      assertEquals(new Map(peers.map(({ session, value }) => [session, value])), expected);
    }
  }
  assertEquals(isWhole, new Set([true, false]));
});

Deno.test("a list that follows patches is the list that is made anew, also when the room shrinks", () => {
  const [room, random, principal] = [new Room(), seededRandom(2), didOf("alice")];
  const schema = z.number().refine((n) => n % 7 !== 0);
  const list = new PeerList(schema);
  let copy = JSON.parse(room.documentFor("peer0"));
  let [followed, shrunk] = [0, 0];
  for (let step = 0; step < 1_200; step++) {
    const { revision, length } = room;
    const id = `peer${Math.floor(40 * random())}`;
    if (step % 400 < 250) room.set(id, principal, `${step}`);
    else room.delete(id);
    room.tidy();
    if (room.length < length) shrunk++;
    const patch = JSON.parse(room.patchSince(revision));
    copy = patched(copy, patch);
    const peers = list.after(copy, [patch]);
    if (peers) followed++;
    const anew = new PeerList(schema).of(JSON.parse(room.documentFor("peer0")));
    assertEquals(peers ?? list.of(copy), anew);
  }
  assert(followed > 100 && shrunk > 0);
});
