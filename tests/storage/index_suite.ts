// What every `Store` must do for queries and exports. `storeSuite` runs it.
import { assert, assertEquals } from "@std/assert";
import { ABSENT } from "../../protocol/document/commit.ts";
import type { DID } from "../../protocol/identity/did.ts";
import { TOP } from "../../protocol/query/sort_key.ts";
import type { Listing, Store } from "../../storage/server/store/store.ts";
import { didOf } from "../support/keys.ts";
import { setting } from "./removal_suite.ts";
import type { Subject } from "./store_suite.ts";

const [space, other] = ["space", "other"].map(didOf);
const ODD = ["", "\0", "é", "\ud800", "😀", "' OR 1=1 --", "\\", "a", "A"];

async function itemsIn(store: Store, index: string): Promise<string[]> {
  const [found] = await store.scanIndex({ index, ranges: [["", TOP]], limit: 1_000 });
  return found.map(({ item }) => item);
}

async function listAll(store: Store, of: Listing["of"]): Promise<string[]> {
  const keys: string[] = [];
  for (let pages = 0; pages < 100; pages++) {
    const page = await store.listKeys({ space, of, after: keys.at(-1), limit: 2 });
    if (keys.push(...page) && page.length < 2) break;
  }
  return keys.sort();
}

export function indexSuite(test: (name: string, body: (it: Subject) => Promise<void>) => void) {
  test("an index is scanned in the order of its keys' bytes, so much of each range", async (it) => {
    const keys = Array.from({ length: 94 }, (_, i) => String.fromCharCode(0x21 + i));
    await it.write({ entries: keys.toReversed().map((key) => ({ index: "i", item: key, key })) });
    await it.lasting(async (store) => {
      assertEquals(await itemsIn(store, "i"), keys);
      const ranges = [["Z", "z"], ["a", "a"], ["0", "2"], ["z", "a"]] as const;
      const found = await store.scanIndex({ index: "i", ranges, limit: 3 });
      assertEquals(found.map((rows) => rows.map(({ key }) => key).join("")), [
        "Z[\\",
        "",
        "01",
        "",
      ]);
    });
  });

  test("an entry moves and leaves, whatever its item is called", async (it) => {
    const entries = (index: string) => ODD.map((item, i) => ({ index, item, key: `${i}` }));
    await it.write({ entries: ["ab", "Ab"].flatMap(entries) });
    await it.write({
      entries: [
        { index: "ab", key: "1", item: null },
        { index: "ab", key: "z".repeat(2_300), item: ODD[1] },
        { index: "ab", key: "3", item: null },
      ],
    });
    await it.lasting(async (store) => {
      const found = [];
      for (const index of ["Ab", "ab"]) found.push(await itemsIn(store, index));
      assertEquals(found, [ODD, [ODD[0], ODD[2], ...ODD.slice(4), ODD[1]]]);
    });
  });

  test("a scan of a collection has each item once, in slices within their bounds", async (it) => {
    const collection = ":item:é/";
    const ids = [...ODD.slice(1), "\uffff", '"', "/"];
    const put = (id: string, value: number) => ({
      ...setting(space, collection + id, value),
      size: 10,
    });
    const neighbours = [":item:é", ":item:é0/a", ":item:é./a"].map((key) => setting(space, key, 0));
    await it.write({ documents: [...neighbours, ...ids.slice(3).map((id) => put(id, 1))] });
    await it.restart();
    const gone = ids.pop()!;
    await it.write({
      documents: [
        ...ids.slice(0, 5).map((id) => put(id, 2)),
        { space, key: collection + gone, version: ABSENT, size: 0, patch: [["delete", []]] },
      ],
      entries: ids.map((item, i) => ({ index: "ids", key: `${i}.`, item })),
    });
    await it.lasting(async (store) => {
      for (const [limit, bytes] of [[2, 1_000], [100, 20], [100, 1]]) {
        const found = [];
        let after: string | undefined;
        do {
          const slice = await store.scanItems({
            space,
            collection,
            index: "ids",
            after,
            limit,
            bytes,
          });
          assert(slice.items.length <= 4);
          found.push(...slice.items);
          after = slice.next;
        } while (after !== undefined);
        assertEquals(found.sort(), ids.map((id, i) => [id, i < 5 ? 2 : 1] as const).sort());
      }
    });
  });

  test("a listing shows recent additions and deletions among older documents", async (it) => {
    const keys = ["a", "b", "c", "d", "e", "\uffff", "😀", "é", "\0", '"'].map((id) => `:${id}`);
    const set = (key: string) => setting(space, key, 1);
    await it.write({ documents: keys.filter((_, i) => i % 3 > 0).map(set) });
    await it.restart();
    const removal = { version: ABSENT, size: 0, patch: [["delete", []]] } as const;
    await it.write({
      documents: keys.flatMap((key, i) =>
        i === 1 || i === 2 ? { ...set(key), ...removal } : i % 3 === 0 || i === 4 ? set(key) : []
      ),
    });
    assertEquals(await listAll(it.store, "documents"), keys.toSpliced(1, 2).sort());
  });

  test("a space's documents and blobs are each listed once, in pages", async (it) => {
    const put = (space: DID, key: string) =>
      ({ space, key, version: "v1", size: 1, patch: [["set", [], 1]] }) as const;
    const blob = (space: DID, key: string) => ({ space, key, blob: { upload: key, size: 1 } });
    const [keys, hashes] = [
      ODD.map((id) => `:${id}`),
      [..."0a3f"].map((digit) => digit.repeat(64)),
    ];
    await it.write({
      documents: [...keys.map((key) => put(space, key)), put(space, ":gone"), put(other, ":far")],
      blobs: [...hashes.map((hash) => blob(space, hash)), blob(other, "b".repeat(64))],
    });
    await it.write({
      documents: [{ space, key: ":gone", version: ABSENT, size: 0, patch: [["delete", []]] }],
    });
    await it.lasting(async (store) => {
      assertEquals(await listAll(store, "documents"), keys.toSorted());
      assertEquals(await listAll(store, "blobs"), hashes.toSorted());
    });
  });
}
