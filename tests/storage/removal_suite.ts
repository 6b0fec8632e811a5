// How every `Store` must remove things: a slice at a time. `storeSuite` runs it.
import { assertEquals } from "@std/assert";
import { accessListName } from "../../protocol/document/document_name.ts";
import { actorOf, instanceKey } from "../../protocol/document/instance_key.ts";
import type { DID } from "../../protocol/identity/did.ts";
import type { Json } from "../../protocol/json/json.ts";
import { TOP } from "../../protocol/query/sort_key.ts";
import { jsonSize } from "../../storage/server/cache/json_size.ts";
import { NO_WATERMARK } from "../../storage/server/sessions/watermark.ts";
import { indexesOf } from "../../storage/server/store/index_prefix.ts";
import { SLICE } from "../../storage/server/store/slice.ts";
import type { DocumentChange } from "../../storage/server/store/store.ts";
import { didOf } from "../support/keys.ts";
import type { Subject } from "./store_suite.ts";

const [space, other, alice] = ["space", "other", "alice"].map(didOf);
const numbers = (length: number) => Array.from({ length }, (_, i) => i);

export function setting(space: DID, key: string, value: Json): DocumentChange {
  return { space, key, version: "v1", size: jsonSize(value), patch: [["set", [], value]] };
}

export function removalSuite(test: (name: string, body: (it: Subject) => Promise<void>) => void) {
  test("a deleted space is purged in slices, also across restarts", async (it) => {
    const count = 2 * SLICE.rows + 1;
    for (const where of [space, other]) {
      await it.write({
        documents: [accessListName(where), ...numbers(count).map((i) => `:${i}`)]
          .map((key) => setting(where, key, 1)),
        spaces: [{ space: where, bytes: 9 }],
        entries: numbers(count).map((i) => (
          { index: indexesOf(where) + i % 2, item: `${i}`, key: `${i}` }
        )),
      });
    }
    await it.restart();
    const left = async (where: DID) => {
      const scan = (i: number) =>
        it.store.scanIndex({ index: indexesOf(where) + i, ranges: [["", TOP]], limit: count });
      return [
        (await it.store.listKeys({ space: where, of: "documents", limit: 2 * count })).length - 1,
        [await scan(0), await scan(1)].flat(2).length,
        !!(await it.store.readSpaces([where]))[0]!.isPurging,
      ];
    };
    assertEquals(await it.store.purge(other), false);
    await it.write({ erased: [space] });
    for (const rows of [SLICE.rows + 1, 1]) {
      assertEquals([await it.store.readPurging(9), await it.store.purge(space)], [[space], true]);
      await it.lasting(async () => assertEquals(await left(space), [rows, rows, true]));
    }
    assertEquals([await it.store.purge(space), await it.store.readPurging(9)], [false, []]);
    assertEquals([await left(space), await left(other)], [[0, 0, false], [count, count, false]]);
  });

  test("a slice of a purge is bounded in bytes too", async (it) => {
    const bytes = new Uint8Array(SLICE.bytes / 2);
    for (const position of numbers(3)) await it.store.writeChunk({ upload: "u", position, bytes });
    await it.write({
      documents: numbers(3).map((i) => ({ ...setting(space, `:${i}`, 1), size: bytes.length })),
      spaces: [{ space, bytes: 9 }],
      blobs: ["u", "empty"].map((upload) => ({ space, key: upload, blob: { upload, size: 0 } })),
    });
    await it.restart();
    await it.write({ erased: [space] });
    const slice = async () => {
      const found: unknown[] = [await it.store.purge(space)];
      for (const kind of ["documents", "blobs"] as const) {
        found.push((await it.store.listKeys({ space, of: kind, limit: 9 })).length);
      }
      let chunks = 0;
      for (const position of numbers(3)) {
        if (await it.store.readChunk({ upload: "u", position })) chunks++;
      }
      return [...found, chunks];
    };
    assertEquals([await slice(), await slice()], [[true, 1, 1, 1], [false, 0, 0, 0]]);
  });

  test("a session with many documents expires in slices, and its mark goes last", async (it) => {
    const actor = actorOf(alice, "tab");
    await it.write({
      documents: numbers(SLICE.rows + 1).map((i) =>
        setting(space, instanceKey(`session:${i}`, actor), 1)
      ),
      watermarks: [{ space, key: actor.key, mark: NO_WATERMARK }],
      spaces: [{ space, bytes: 9 }],
    });
    await it.restart();
    // The space's size leaves out what a purge has yet to remove.
    await it.write({ erased: [space] });
    const slice = async () => {
      const idle = await it.store.readIdleSessions(0);
      const period = { number: 1, startedAt: 0 };
      return [idle.length, (await it.store.expire({ period, open: [], idle })).length];
    };
    assertEquals([await slice(), await slice(), await slice()], [[1, SLICE.rows], [1, 1], [0, 0]]);
    assertEquals((await it.store.readSpaces([space]))[0]!.bytes, 9);
  });

  test("each principal's personal bytes follow writes, expiry and purges", async (it) => {
    const actor = actorOf(alice, "tab");
    const [user, session] = (["user:\0😀", "session:a"] as const).map((name) =>
      instanceKey(name, actor)
    );
    const assertTotal = (bytes: number) =>
      it.lasting(async (store) => {
        const found = await store.readPersonalBytes({ space, limit: 9 });
        assertEquals(found, bytes ? [{ principal: alice, bytes }] : []);
        const principals = ["did:example:nobody", alice] as const;
        assertEquals(await store.readPersonalTotals({ space, principals }), [0, bytes]);
      });
    await it.write({
      documents: [user, session, `:${user}`].map((key) => setting(space, key, 100)),
      watermarks: [{ space, key: actor.key, mark: NO_WATERMARK }],
      spaces: [{ space, bytes: 999 }],
    });
    await assertTotal(user.length + session.length + 6);
    await it.write({ documents: [setting(space, user, 1)] });
    await assertTotal(user.length + session.length + 4);
    const idle = await it.store.readIdleSessions(0);
    await it.store.expire({ period: { number: 1, startedAt: 0 }, open: [], idle });
    await assertTotal(user.length + 1);
    await it.write({ erased: [space] });
    await it.store.purge(space);
    await assertTotal(0);
  });

  test("the access log is pruned from its start, in slices, and keeps its last entry", async (it) => {
    assertEquals(await it.store.readLogSpan(), { horizon: 0, last: 0 });
    const times = [...numbers(SLICE.rows + 2), 9_000, 0, 0];
    await it.write({
      access: times.map((at) => ({ space, grantee: alice, level: "READ", cause: "change", at })),
    });
    const prune = async (time: number, period = 1) => [
      await it.store.pruneAccessLog({ time, period }),
      (await it.store.readLogSpan()).horizon,
    ];
    assertEquals(await prune(9_000, 0), [false, 0]);
    assertEquals(await prune(9_000), [true, SLICE.rows]);
    assertEquals(await prune(9_000), [false, SLICE.rows + 2]);
    assertEquals(await prune(9_001), [false, times.length - 1]);
    assertEquals((await it.store.readLogSpan()).last, times.length);
    assertEquals(
      (await it.store.readMemberships({ grantees: [alice], after: "", limit: 10 })).length,
      1,
    );
  });
}
