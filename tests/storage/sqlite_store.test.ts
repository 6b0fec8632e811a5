import { assert, assertEquals, assertRejects, assertThrows } from "@std/assert";
import { DatabaseSync } from "node:sqlite";
import { StoreError } from "../../mod.ts";
import { toStoreError } from "../../storage/server/store/sqlite/file.ts";
import { SqliteStore } from "../../storage/server/store/sqlite/sqlite_store.ts";
import { didOf } from "../support/keys.ts";
import { tempFolder } from "../support/process.ts";
import { AWKWARD } from "../support/property.ts";
import { World } from "../support/world.ts";

const HOUR = 3_600_000;

Deno.test("a second store on one file is refused, and the first goes on", async () => {
  using folder = tempFolder();
  const path = `${folder.path}/store.db`;
  const first = SqliteStore.open(path);
  assertEquals(
    assertThrows(() => SqliteStore.open(path), StoreError, "another server").code,
    "locked",
  );
  await first.write({ documents: [], watermarks: [], spaces: [{ space: didOf("a"), bytes: 7 }] });
  await first.close();
  const again = SqliteStore.open(path);
  assertEquals([again.facts.audience, (await again.readSpaces([didOf("a")]))[0]?.bytes], [
    first.facts.audience,
    7,
  ]);
  assertEquals(Deno.statSync(path).mode! & 0o077, 0);
  await again.close();
});

Deno.test("a newer format, another program's database and other files are left untouched", async () => {
  using folder = tempFolder();
  const [newer, foreign, text] = ["newer", "foreign", "text"].map((name) =>
    `${folder.path}/${name}`
  );
  await SqliteStore.open(newer).close();
  for (
    const [path, sql] of [[newer, "PRAGMA user_version = 99"], [foreign, "CREATE TABLE t (x)"]]
  ) {
    using db = new DatabaseSync(path);
    db.exec(sql);
  }
  Deno.writeTextFileSync(text, "a shopping list, and certainly not a database");
  const causes = [[newer, "format is 99"], [foreign, "another program"], [text, "not a database"]];
  for (const [path, cause] of causes) {
    const before = Deno.readFileSync(path);
    assertThrows(() => SqliteStore.open(path), StoreError, cause);
    assertEquals(Deno.readFileSync(path), before);
  }
  assertThrows(() => SqliteStore.open(`${folder.path}/no/such.db`), StoreError, "no/such.db");
});

Deno.test("any id and value round-trips through the journal, a crash and a checkpoint", async () => {
  await using world = new World({ cacheBytes: 1 });
  const { client, did } = await world.join("alice");
  const valueOf = (id: string) => Object.fromEntries([["z", id], [id, [id, null, 5e-324, 1e21]]]);
  await Promise.all(AWKWARD.map((id) => client.cell(did, id).set(valueOf(id))));
  const journalRows = () => world.db.prepare("SELECT count(*) AS n FROM journal").get()!.n;
  for (const checkpointed of [false, true]) {
    if (checkpointed) await world.clock.advance(HOUR);
    assertEquals(journalRows() === 0, checkpointed);
    await world.restart();
    const reader = await world.join("alice");
    for (const id of AWKWARD) {
      assertEquals(
        JSON.stringify(await reader.client.cell(did, id).get()),
        JSON.stringify(valueOf(id)),
      );
    }
  }
});

Deno.test("patches in the journal are recovered onto checkpointed documents", async () => {
  await using world = new World();
  const { client, did } = await world.join("alice");
  const list = client.cell<number[]>(did, "list");
  await list.set([1]);
  await Promise.all(Array.from({ length: 5000 }, (_, i) => client.cell(did, `filler ${i}`).set(i)));
  await client.cell(did, "filler 0").delete();
  await list.push(2);
  await list.push(3);
  assert(world.db.prepare("SELECT count(*) AS n FROM documents").get()!.n as number > 500);
  await world.restart();
  const reader = (await world.join("alice")).client;
  const read = (id: string) => reader.cell(did, id).get();
  assertEquals(await Promise.all(["list", "filler 0", "filler 4999"].map(read)), [
    [1, 2, 3],
    undefined,
    4999,
  ]);
});

Deno.test("a database that is really full rejects writes and keeps what it had", async () => {
  await using world = new World();
  const { client, did } = await world.join("alice");
  await client.cell(did, "kept").set("kept");
  world.db.exec("PRAGMA max_page_count = 1");
  const error = await assertRejects(() => client.cell(did, "big").set("x".repeat(1e5)), StoreError);
  assertEquals(error.outcome, "rejected");
  await world.clock.advance(HOUR);
  world.db.exec("PRAGMA max_page_count = 100000");
  await client.cell(did, "later").set("later");
  await world.restart();
  const reader = (await world.join("alice")).client;
  const values = await Promise.all(
    ["kept", "big", "later"].map((id) => reader.cell(did, id).get()),
  );
  assertEquals(values, ["kept", undefined, "later"]);
});

Deno.test("a failed flush is of unknown outcome, and contention passes", () => {
  const verdict = (errcode: number) => {
    const { outcome, retriable } = toStoreError(Object.assign(new Error(), { errcode }));
    return retriable ? "retriable" : outcome;
  };
  const [FULL, IOERR_WRITE, IOERR_FSYNC, BUSY] = [13, 778, 1034, 5];
  assertEquals([FULL, IOERR_WRITE, IOERR_FSYNC, BUSY].map(verdict), [
    "rejected",
    "rejected",
    "unknown",
    "retriable",
  ]);
});
