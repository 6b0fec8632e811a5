// What every `Store` must do. `store_suite.test.ts` runs it on SQLite, and `test:postgres` on PostgreSQL.
import { assert, assertEquals, assertRejects } from "@std/assert";
import { ABSENT } from "../../protocol/document/commit.ts";
import type { DID } from "../../protocol/identity/did.ts";
import { accessListName } from "../../protocol/document/document_name.ts";
import { StoreError } from "../../protocol/errors/errors.ts";
import { actorOf, instanceKey } from "../../protocol/document/instance_key.ts";
import type { Json } from "../../protocol/json/json.ts";
import { storedBytes } from "../../storage/server/cache/json_size.ts";
import { NO_WATERMARK, type Watermark } from "../../storage/server/sessions/watermark.ts";
import type { Changes, DocumentChange, Store } from "../../storage/server/store/store.ts";
import { didOf } from "../support/keys.ts";
import { seededRandom } from "../support/manual_clock.ts";
import { accessSuite } from "./access_suite.ts";
import { changeLogSuite } from "./change_log_suite.ts";
import { indexSuite } from "./index_suite.ts";
import { removalSuite, setting } from "./removal_suite.ts";

/** A place that holds a store, empty at first. */
export interface Place extends AsyncDisposable {
  open(): Promise<Store>;
  /** While it is closed. */
  setFormat(format: number): Promise<void>;
}

const [space, other, alice, bob] = ["space", "other", "alice", "bob"].map(didOf);
const NOTHING: Changes = { documents: [], watermarks: [], spaces: [] };

const put = (key: string, value: Json, where: DID = space) => setting(where, key, value);

/** A store that can be closed and opened again. */
export class Subject {
  constructor(readonly place: Place, public store: Store) {}

  write(changes: Partial<Changes>): Promise<void> {
    return this.store.write({ ...NOTHING, ...changes });
  }

  /** The value of each document, or `undefined` where there is none. */
  async values(keys: string[], where: DID = space): Promise<unknown[]> {
    const asked = keys.map((key) => ({ space: where, key }));
    const exists = (await this.store.readHeads(asked)).map((head) =>
      head && head.version !== ABSENT
    );
    const texts = await this.store.readTexts(asked.filter((_, i) => exists[i]));
    return exists.map((found) => found ? JSON.parse(texts.shift()!) : undefined);
  }

  /** Runs `check` now, and again after a restart. */
  async lasting(check: (store: Store) => Promise<void>): Promise<void> {
    await check(this.store);
    await this.restart();
    await check(this.store);
  }

  async restart(): Promise<void> {
    await this.store.close();
    this.store = await this.place.open();
  }
}

export function storeSuite(kind: string, newPlace: () => Promise<Place>): void {
  const test = (name: string, body: (subject: Subject) => Promise<void>) =>
    Deno.test(`${kind}: ${name}`, async () => {
      await using place = await newPlace();
      const subject = new Subject(place, await place.open());
      await body(subject).finally(() => subject.store.close());
    });

  accessSuite(test);
  changeLogSuite(test);
  indexSuite(test);
  removalSuite(test);

  test("spaces, their lists and their creators are read in the order asked", async (it) => {
    const { audience } = it.store.facts;
    const list = put(accessListName(space), { [alice]: "OWNER" });
    await it.write({
      documents: [list],
      spaces: [{ space, bytes: 1, creator: alice }, { space: other, bytes: 2, creator: alice }],
    });
    await it.write({ spaces: [{ space, bytes: 2 ** 40 }] });
    await it.lasting(async (store) => {
      const [missing, bare, full] = await store.readSpaces([bob, other, space]);
      assertEquals([missing, bare?.bytes, bare?.list, full?.bytes], [
        undefined,
        2,
        undefined,
        2 ** 40,
      ]);
      assertEquals({ ...full!.list }, {
        version: "v1",
        size: list.size,
        text: `{"${alice}":"OWNER"}`,
      });
      assertEquals(await store.countSpaces([bob, alice, alice]), [0, 2, 2]);
      assertEquals([await store.readSpaces([]), await store.readHeads([])], [[], []]);
      assertEquals(store.facts.audience, audience);
    });
  });

  test("awkward ids and values come back exactly, whether set or patched", async (it) => {
    const random = seededRandom(1);
    // Random, so that no index can compress it.
    const long = String.fromCharCode(
      ...Array.from({ length: 1023 }, () => 0x4e00 + random() * 20_000),
    );
    const ids = [
      "",
      " ",
      "a",
      "A",
      "a ",
      "a\0",
      "a\0b",
      "\ud800",
      "\udc00",
      "\ufffd",
      "é",
      "e\u0301",
    ]
      .concat([
        "'; --",
        '"',
        "\\",
        "\\u0000",
        "%",
        "$1",
        "😀",
        "__proto__",
        `${long}x`,
        `${long}y`,
      ]);
    const keys = ids.map((id) => `:${id}`);
    const valueOf = (id: string) => ({
      z: id,
      [`k${id}`]: [null, 1e308, 5e-324, 0.1, 2 ** 53],
      a: {},
    });
    await it.write({ documents: ids.map((id, i) => put(keys[i], valueOf(id))) });
    await it.write({
      documents: ids.map((id, i) => ({
        ...put(keys[i], 0),
        version: `v${i}`,
        patch: [["set", ["a", `p${id}`], id]],
      })),
    });
    await it.write({ documents: [put(":null", null), put(":zero", 0), put(":empty", "")] });
    await it.lasting(async (store) => {
      const asked = keys.map((key) => ({ space, key }));
      assertEquals(
        await store.readTexts(asked),
        ids.map((id) => JSON.stringify({ ...valueOf(id), a: { [`p${id}`]: id } })),
      );
      assertEquals(
        (await store.readHeads(asked)).map((head) => head?.version),
        ids.map((_, i) => `v${i}`),
      );
      // A store need not give a text with a head, but one that it gives must be current.
      const texts = await store.readTexts(asked);
      const heads = await store.readHeads(asked.map((one) => ({ ...one, withText: true })));
      assertEquals(heads.map((head, i) => head!.text ?? texts[i]), texts);
      assertEquals(await it.values([":null", ":zero", ":none", ":empty"]), [
        null,
        0,
        undefined,
        "",
      ]);
      assertEquals(await it.values([":a"], other), [undefined]);
    });
  });

  test("patches add up, however many, until a set or a delete replaces them", async (it) => {
    const items: string[] = [];
    const push = (key: string, item: string): DocumentChange => ({
      ...put(key, items),
      version: `v${items.length}`,
      patch: [["push", [], [item]]],
    });
    for (let i = 0; i < 60; i++) {
      items.push(`${i}`.padEnd(i % 7 * 100, "\0é"));
      await it.write({ documents: [":a", ":b", ":c"].map((key) => push(key, items[i])) });
      assertEquals(await it.values([":a"]), [items]);
    }
    const removal = { ...put(":c", 0), version: ABSENT, size: 0, patch: [["delete", []]] } as const;
    await it.write({ documents: [put(":b", ["new"]), removal] });
    await it.lasting(async () =>
      assertEquals(await it.values([":a", ":b", ":c"]), [items, ["new"], undefined])
    );
    await it.write({ documents: [push(":c", "again")] });
    assertEquals(await it.values([":c"]), [["again"]]);
  });

  test("a session's last mark is kept, in its own space", async (it) => {
    const { key } = actorOf(alice, "tab");
    const mark: Watermark = {
      n: 9,
      era: 0,
      lastFailed: 3,
      failures: [[2, 3]],
      results: [[9, "\0\ud800"]],
    };
    await it.write({ watermarks: [{ space, key, mark: NO_WATERMARK }] });
    await it.write({ watermarks: [{ space, key, mark }] });
    await it.lasting(async (store) =>
      assertEquals(await store.readWatermarks([{ space: other, key }, { space, key }]), [
        undefined,
        mark,
      ])
    );
  });

  test("the log of access is read by grantee, in order and in pages", async (it) => {
    const levels = ["READ", null, "OWNER"] as const;
    await it.write({
      access: levels.map((level) => ({ space, grantee: bob, level, cause: "change" })),
    });
    await it.write({
      access: [alice, bob].map((grantee) => ({
        space: other,
        grantee,
        level: "WRITE",
        cause: "change",
      })),
    });
    await it.lasting(async (store) => {
      const first = await store.readAccessLog({ grantees: [bob], after: 0, limit: 3 });
      assertEquals(first.map(({ level }) => level), [...levels]);
      const rest = await store.readAccessLog({
        grantees: [bob],
        after: first[2].position,
        limit: 3,
      });
      assertEquals(rest.map(({ space, level }) => [space, level]), [[other, "WRITE"]]);
      const all = await store.readAccessLog({ after: first[2].position, limit: 9 });
      const both = await store.readAccessLog({
        grantees: [bob, alice],
        after: first[2].position,
        limit: 9,
      });
      assertEquals([all.map(({ grantee }) => grantee), both], [[alice, bob], all]);
    });
  });

  test("a space's history comes newest first, and memberships follow each grantee's last entry", async (it) => {
    const grant = {
      space,
      grantee: bob,
      level: "READ",
      cause: "invite",
      by: alice,
      via: didOf("service"),
      at: 2 ** 41,
      until: 2 ** 42,
    } as const;
    await it.write({ access: [grant, { ...grant, space: other }, { ...grant, grantee: alice }] });
    await it.write({
      access: [
        { space, grantee: bob, level: null, cause: "expiry" },
        { space, grantee: bob, level: "WRITE", cause: "change" },
        { space: other, grantee: bob, level: "OWNER", cause: "change" },
        { space: other, grantee: bob, level: null, cause: "change" },
      ],
    });
    await it.lasting(async (store) => {
      const page = await store.readHistory({ space, before: Number.MAX_SAFE_INTEGER, limit: 3 });
      assertEquals(page.map(({ cause }) => cause), ["change", "expiry", "invite"]);
      const rest = await store.readHistory({ space, before: page[2].position, limit: 3 });
      assertEquals(rest.map((entry) => ({ ...entry, position: 0 })), [{
        ...grant,
        entry: "READ",
        was: null,
        position: 0,
      }]);
      assertEquals(
        (await store.readMemberships({ grantees: [bob], after: "", limit: 10 })).map((entry) => ({
          ...entry,
        })),
        [{
          grantee: bob,
          space,
          level: "WRITE",
        }],
      );
      assertEquals(await store.readMemberships({ grantees: [other], after: "", limit: 10 }), []);
    });
  });

  test("the times at which grants end are read earliest first", async (it) => {
    const spaces = [space, other, alice];
    await it.write({
      spaces: spaces.map((space) => ({ space, bytes: 0 })),
      dues: spaces.map((space, i) => ({ space, due: 2 ** 41 + i })),
    });
    await it.write({ dues: [{ space, due: 2 ** 42 }, { space: other, due: null }] });
    await it.lasting(async (store) => {
      const dues = async (limit: number) => (await store.readDues(limit)).map(({ space }) => space);
      assertEquals([await dues(1), await dues(9)], [[alice], [alice, space]]);
      assertEquals((await store.readSpaces(spaces)).map((found) => found?.due), [
        2 ** 42,
        undefined,
        2 ** 41 + 2,
      ]);
    });
  });

  test("a blob has its chunks until it is removed", async (it) => {
    const bytes = Uint8Array.from({ length: 2 ** 20 }, (_, i) => i % 256);
    const chunk = async (upload: string, position = 0) =>
      (await it.store.readChunk({ upload, position }))?.toHex();
    for (const upload of ["kept", "dropped"]) {
      await it.store.writeChunk({ upload, position: 0, bytes });
    }
    await it.store.writeChunk({ upload: "kept", position: 1, bytes: new Uint8Array([0]) });
    await it.store.dropChunks("dropped");
    assertEquals(await chunk("dropped"), undefined);
    const blob = { upload: "kept", size: bytes.length + 1 };
    await it.write({ blobs: [{ space, key: "hash", blob }] });
    await it.lasting(async (store) => {
      assertEquals({ ...await store.readBlob({ space, key: "hash" }) }, blob);
      assertEquals(await store.readBlob({ space: other, key: "hash" }), undefined);
      assert(await chunk("kept") === bytes.toHex());
      assertEquals([await chunk("kept", 1), await chunk("kept", 2)], ["00", undefined]);
    });
    await it.write({ blobs: [{ space, key: "hash" }] });
    assertEquals([await it.store.dropChunks("kept"), await it.store.dropChunks("kept")], [
      true,
      false,
    ]);
    assertEquals([await it.store.readBlob({ space, key: "hash" }), await chunk("kept")], [
      undefined,
      undefined,
    ]);
  });

  test("erasing a space leaves its list, and other spaces", async (it) => {
    for (const where of [space, other]) {
      await it.store.writeChunk({ upload: where, position: 0, bytes: new Uint8Array(1) });
      await it.write({
        documents: [put(accessListName(where), { [alice]: "OWNER" }, where), put(":old", 1, where)],
        spaces: [{ space: where, bytes: 9 }],
        blobs: [{ space: where, key: "hash", blob: { upload: where, size: 1 } }],
      });
    }
    await it.write({
      documents: [put(":new", 2), put(accessListName(space), {})],
      erased: [space],
    });
    assertEquals(await it.store.purge(space), false);
    await it.lasting(async (store) => {
      const rest = async (where: DID) => [
        ...await it.values([accessListName(where), ":old", ":new"], where),
        !!await store.readBlob({ space: where, key: "hash" }),
        !!await store.readChunk({ upload: where, position: 0 }),
      ];
      assertEquals(await rest(space), [{}, undefined, undefined, false, false]);
      assertEquals(await rest(other), [{ [alice]: "OWNER" }, 1, undefined, true, true]);
    });
  });

  test("expiry takes the marks and documents of unused sessions, and refunds their bytes", async (it) => {
    const actors = ["unused", "open", "recent"].map((id) => actorOf(alice, id));
    const sessions = actors.map(({ key }) => ({ space, key }));
    const keys = [
      ...actors.map((actor) => instanceKey("session:\0é", actor)),
      instanceKey("user:a", actors[0]),
    ];
    await it.write({
      documents: keys.map((key) => put(key, "draft")),
      watermarks: sessions.map((session, i) => ({
        ...session,
        mark: { ...NO_WATERMARK, n: 1, era: i === 2 ? 4 : 0 },
      })),
      spaces: [{ space, bytes: 1_000 }],
    });
    const period = { number: 5, startedAt: 1_800_000_000_123 };
    await it.store.expire({ period, open: [sessions[1]], idle: [] });
    const expireUpTo = async (horizon: number) =>
      it.store.expire({ period, open: [], idle: await it.store.readIdleSessions(horizon) });
    const expired = await expireUpTo(3);
    assertEquals(expired.map(({ space, key, size }) => [space, key, size]), [[space, keys[0], 7]]);
    await it.lasting(async (store) => {
      assertEquals(await it.values(keys), [undefined, "draft", "draft", "draft"]);
      assertEquals((await store.readWatermarks(sessions)).map((mark) => mark?.n), [
        undefined,
        1,
        1,
      ]);
      assertEquals((await store.readSpaces([space]))[0]?.bytes, 1_000 - storedBytes(keys[0], 7));
    });
    assertEquals(it.store.facts.period, period);
    const next = await expireUpTo(4);
    assertEquals(next.map(({ key }) => key), [keys[2]]);
  });

  Deno.test(`${kind}: a store in a newer format is refused`, async () => {
    await using place = await newPlace();
    await (await place.open()).close();
    await place.setFormat(99);
    assertEquals(
      (await assertRejects(() => place.open(), StoreError, "format is 99")).code,
      "format",
    );
  });
}
