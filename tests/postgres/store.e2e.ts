import { assert, assertEquals, assertRejects } from "@std/assert";
import { StoreError } from "../../protocol/errors/errors.ts";
import type { Patch } from "../../protocol/json/patch.ts";
import { SLOTS } from "../../protocol/identity/slots.ts";
import { Database } from "../../storage/server/store/postgres/database.ts";
import { PostgresStore } from "../../storage/server/store/postgres/postgres_store.ts";
import type { Changes } from "../../storage/server/store/store.ts";
import { storeSuite } from "../storage/store_suite.ts";
import { didOf } from "../support/keys.ts";
import { blocked, HOUR, member } from "./members.ts";
import { postgresForFile, sql } from "./support.ts";

const postgres = await postgresForFile();
const note = { space: didOf("space"), key: ":note" };

const change = (version: string, patch: Patch = [["set", [], version]]): Changes => ({
  documents: [{ ...note, version, size: 1, patch }],
  watermarks: [],
  spaces: [],
});

const endLeases = (url: string) => sql(url, "UPDATE members SET expires = now() - interval '1 s'");

storeSuite("PostgreSQL", async () => {
  const url = await postgres.newDatabase();
  return {
    open: () => endLeases(url).catch(() => {}).then(() => member(url)),
    setFormat: async (format) => void await sql(url, "UPDATE server SET format = $1", [format]),
    [Symbol.asyncDispose]: () => Promise.resolve(),
  };
});

Deno.test("a server whose slots were taken can neither write, read nor renew", async () => {
  const url = await postgres.newDatabase();
  await using old = await member(url);
  await old.write(change("before"));
  await using heir = await member(url, "b");
  assertEquals([old.standing.claims.length, heir.standing.claims.length], [SLOTS, 0]);
  await endLeases(url);
  assertEquals(
    (await heir.arbiter.renew(HOUR)).claims,
    old.standing.claims.map(([slot]) => [slot, 2] as const),
  );
  for (
    const call of [
      () => old.write(change("after")),
      () => old.readTexts([note]),
      () => old.readSpaces([note.space]),
      () => old.expire({ period: { number: 1, startedAt: 0 }, open: [], idle: [] }),
      () => old.purge(note.space),
      () => old.arbiter.renew(HOUR),
    ]
  ) {
    assert((await assertRejects<StoreError>(call, StoreError, "lost its lease")).retriable);
  }
  assertEquals(await heir.readTexts([note]), ['"before"']);
});

Deno.test("a write that began under one membership does not land under the next", async () => {
  const url = await postgres.newDatabase();
  await using store = await member(url);
  await store.write(change("long", [["push", [], ["x".repeat(2_000)]]]));
  await using other = new Database(url);
  let late: Promise<unknown>;
  await other.transaction(async () => {
    // The write first folds the long tail, and waits there.
    await other.query("SELECT FROM documents FOR UPDATE");
    late = store.write(change("late")).catch((error) => error.code);
    await blocked(url);
    await store.arbiter.join("a", HOUR);
  });
  assertEquals([await late!, (await store.readHeads([note]))[0]?.version], ["PN001", "long"]);
});

Deno.test("a long tail is folded into its document", async () => {
  const url = await postgres.newDatabase();
  await using store = await member(url);
  for (let i = 0; i < 50; i++) {
    await store.write(change(`v${i}`, [["push", [], ["x".repeat(200)]]]));
  }
  const [{ length }] = await sql<{ length: number }>(url, "SELECT length(tail) FROM documents");
  assert(length < 1_500, `The tail has ${length} characters`);
  assertEquals(JSON.parse((await store.readTexts([note]))[0]).length, 50);
});

Deno.test("a large document is folded over several writes, and keeps the edits that come meanwhile", async () => {
  const url = await postgres.newDatabase();
  await using store = await member(url);
  const write = (patch: Patch) => {
    const changes = change("v", patch);
    return store.write({ ...changes, documents: [{ ...changes.documents[0], size: 1e6 }] });
  };
  const tail = async () => (await store.readContent(note)).tail.length;
  const text = 'é"'.repeat(300_000);
  await write([["set", [], { text }], ["set", ["n"], 0]]);
  await write([["set", ["more"], "x".repeat(70_000)]]);
  let writes = 0;
  for (; await tail() > 70_000 && writes < 100; writes++) await write([["increment", ["n"], 1]]);
  assert(writes > 2 && writes < 30, `The fold took ${writes} writes`);
  const value = JSON.parse((await store.readTexts([note]))[0]);
  assertEquals([value.n, value.text === text, value.more.length], [writes, true, 70_000]);
});

Deno.test("a write that fails in one part changes nothing", async () => {
  await using store = await member(await postgres.newDatabase());
  const blobs = ["a", "b"].map((key) => ({ ...note, key, blob: { upload: "same", size: 1 } }));
  const error = await assertRejects(() => store.write({ ...change("v1"), blobs }), StoreError);
  assertEquals([error.outcome, await store.readHeads([note])], ["rejected", [undefined]]);
});

Deno.test("servers that start together on an empty database make one store", async () => {
  const url = await postgres.newDatabase();
  const stores = await Promise.all([1, 2, 3, 4].map(() => PostgresStore.open(url)));
  await Promise.all(stores.map((store) => store.close()));
  assertEquals(new Set(stores.map(({ facts }) => facts.audience)).size, 1);
});
