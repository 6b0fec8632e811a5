import { assert, assertEquals, assertRejects, assertThrows } from "@std/assert";
import { Buffer } from "node:buffer";
import { DatabaseSync } from "node:sqlite";
import { backupStore, serve } from "../../host/server/mod.ts";
import { Identity, RuntimeClient, StoreError } from "../../mod.ts";
import { systemClock } from "../../protocol/async/clock.ts";
import { LogEraser } from "../../storage/server/store/sqlite/erasure.ts";
import { lockStore, openDatabase } from "../../storage/server/store/sqlite/file.ts";
import { MIGRATIONS } from "../../storage/server/store/sqlite/format.ts";
import { SqliteStore } from "../../storage/server/store/sqlite/sqlite_store.ts";
import { didOf } from "../support/keys.ts";
import { denoOk, tempFolder } from "../support/process.ts";
import { World } from "../support/world.ts";

const SECRET = "confidential";

const filesWithSecret = (folder: string) =>
  [...Deno.readDirSync(folder)].map(({ name }) => name)
    .filter((name) => Buffer.from(Deno.readFileSync(`${folder}/${name}`)).includes(SECRET));

Deno.test("a deleted space is in none of a running store's files, nor in a later backup", async () => {
  using folder = tempFolder();
  const store = `${folder.path}/store.db`;
  await using server = await serve({ port: 0, store, log() {} });
  const identity = await Identity.generate();
  await using client = await RuntimeClient.connect({ url: server.url, identity });
  await client.cell(identity.did, SECRET).set(SECRET);
  await client.cell(identity.did, "large").set(SECRET.repeat(30_000));
  await client.putBlob(identity.did, SECRET.repeat(3_000));
  assert(filesWithSecret(folder.path).length > 0);
  await client.deleteSpace(identity.did);
  await backupStore(store, `${folder.path}/backup.db`);
  assertEquals(filesWithSecret(folder.path), []);
});

Deno.test("a backup leaves out the copies that SQLite left when it moved rows", async () => {
  using folder = tempFolder();
  const [store, backup] = [`${folder.path}/store.db`, `${folder.path}/backup.db`];
  {
    using db = openDatabase(store, systemClock);
    const put = db.prepare(
      `INSERT INTO journal VALUES (?, ?) ON CONFLICT DO UPDATE SET record = excluded.record`,
    );
    db.exec("BEGIN");
    for (let i = 0, n = 1; i < 12_000; i++) {
      const row = (n = n * 48_271 % 2_147_483_647) % 4_000;
      put.run(row, (row % 2 ? SECRET : "public") + "x".repeat((n >> 12) % 400));
    }
    db.exec("DELETE FROM journal WHERE position % 2; COMMIT");
  }
  await backupStore(store, backup);
  assertEquals(filesWithSecret(folder.path), ["store.db"]);
  using copy = new DatabaseSync(backup), original = new DatabaseSync(store);
  assertEquals(copy.prepare("PRAGMA integrity_check").get()!.integrity_check, "ok");
  const rows = "SELECT * FROM journal";
  assertEquals(copy.prepare(rows).all(), original.prepare(rows).all());
});

Deno.test("the log is erased once a reader has let go of it", async () => {
  using folder = tempFolder();
  await using world = new World();
  using db = openDatabase(`${folder.path}/store.db`, systemClock);
  using reader = new DatabaseSync(`${folder.path}/store.db`);
  using log = new LogEraser(db, world.clock);
  db.exec(`INSERT INTO disabled VALUES ('${SECRET}')`);
  reader.exec("BEGIN; SELECT * FROM disabled");
  db.exec("DELETE FROM disabled");
  log.erase();
  assert(filesWithSecret(folder.path).length > 0);
  reader.exec("COMMIT");
  await world.clock.advance(1_000);
  assertEquals(filesWithSecret(folder.path), []);
});

for (const permissions of ["all", "the documented"]) {
  Deno.test(`an upgrade erases what was deleted before, with ${permissions} permissions`, async () => {
    using folder = tempFolder();
    const store = `${folder.path}/store.db`;
    {
      using db = new DatabaseSync(store);
      db.exec(`PRAGMA journal_mode = WAL; BEGIN; ${MIGRATIONS.slice(0, 4).join(";")};
        PRAGMA user_version = 4; INSERT INTO server (audience, era, era_started) VALUES ('a', 0, 0);
        INSERT INTO journal VALUES (1, '${SECRET.repeat(9_000)}'); COMMIT; DELETE FROM journal`);
    }
    assertEquals(filesWithSecret(folder.path), ["store.db"]);
    if (permissions === "all") await SqliteStore.open(store).close();
    else {
      const module = import.meta.resolve("../../storage/server/store/sqlite/sqlite_store.ts");
      const program = `${folder.path}/open.js`;
      Deno.writeTextFileSync(
        program,
        `import { SqliteStore } from "${module}";
        await SqliteStore.open(Deno.args[0]).close();`,
      );
      const flags = ["read", "write"].map((kind) => `--allow-${kind}=${store},${store}-lock`);
      await denoOk(["run", "--config=deno.json", ...flags, program, store]);
    }
    assertEquals(filesWithSecret(folder.path), []);
  });
}

Deno.test("the reserve is in the lock file, which still locks, and which a crash leaves usable", async () => {
  using folder = tempFolder();
  const [path, crashed] = [`${folder.path}/store.db`, `${folder.path}/crashed.db`];
  const store = SqliteStore.open(path);
  assert(Deno.statSync(`${path}-lock`).size >= 16 * 2 ** 20);
  assertThrows(() => lockStore(path), StoreError, "another server");
  Deno.copyFileSync(`${path}-lock`, `${crashed}-lock`);
  await store.close();
  await SqliteStore.open(crashed).close();
  assertEquals(Deno.statSync(`${crashed}-lock`).size, 4096);
});

Deno.test("a store asks macOS for full flushes", () => {
  using db = openDatabase(":memory:", systemClock);
  for (const name of ["fullfsync", "checkpoint_fullfsync"]) {
    assertEquals(db.prepare(`PRAGMA ${name}`).get()![name], 1);
  }
});

Deno.test("revoking strangers stops at the list's limit, and revoking those who are here does not", async () => {
  await using world = new World({ limits: { documentBytes: 400 } });
  const [{ client }, bob] = [await world.join("alice"), await world.join("bob")];
  const space = await client.createSpace({ grants: { "*": "READ", [didOf("carol")]: "WRITE" } });
  bob.client.cell(space, "note").subscribe(() => {});
  await assertRejects(
    async () => {
      for (let i = 0; i < 10; i++) await client.revokeSpaceAccess(space, didOf(`stranger ${i}`));
    },
    Error,
    "documentBytes",
  );
  for (const grantee of [bob.did, didOf("carol"), "*"]) {
    await client.revokeSpaceAccess(space, grantee);
  }
});
