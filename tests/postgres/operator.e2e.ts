import { assert, assertEquals, assertMatch, assertRejects } from "@std/assert";
import { DatabaseSync } from "node:sqlite";
import { createKeyFile } from "../../host/cli/connection/key_file.ts";
import { serve } from "../../host/server/mod.ts";
import { AuthorizationError } from "../../mod.ts";
import { fails, ok, run } from "../cli/command.ts";
import { didOf } from "../support/keys.ts";
import { tempFolder } from "../support/process.ts";
import { join, postgresForFile, soon, sql, when } from "./support.ts";

const postgres = await postgresForFile();
const start = (store: string, port = 0) =>
  serve({ port, store, serviceDids: [didOf("service")], log() {} });

/** How many rows each table of a SQLite store has, so that a table which is left behind shows. */
function rowsOf(file: string): Record<string, unknown> {
  using db = new DatabaseSync(file);
  const tables = db.prepare(
    "SELECT name FROM sqlite_schema WHERE type = 'table' AND name NOT IN ('server', 'journal', 'entry_log', 'purges', 'deletions', 'personal_bytes', 'change_log_state', 'sqlite_sequence')",
  ).all();
  return Object.fromEntries(
    tables.map(({ name }) => [name, db.prepare(`SELECT count(*) AS n FROM ${name}`).get()!.n]),
  );
}

Deno.test("postern migrate moves a store whole, and a client carries on", async () => {
  using folder = tempFolder();
  const [file, store] = [`${folder.path}/old.db`, await postgres.newDatabase()];
  await using old = await start(file);
  await using alice = await join(old.url, "alice");
  await using bob = await join(old.url, "bob");
  const { client } = alice;
  const space = await client.createSpace({ grants: { [bob.did]: "READ" } });
  const cells = (["space", "user", "session"] as const).map((scope) =>
    client.cell(space, "a\0\ud800é", { scope })
  );
  for (const [i, cell] of cells.entries()) await cell.key("\0").push(i);
  const content = "0123456789".repeat(150_000);
  const { hash } = await client.putBlob(space, content);
  const watched = bob.client.cell<Record<string, unknown[]>>(space, "a\0\ud800é");
  const arrived = when(
    watched,
    (state) => state.status === "ready" && state.value["\0"].length === 2,
  );

  assertMatch((await run(["migrate", file, "--store", store])).stderr, /in use|another|running/i);
  await old.close();
  const offline = Promise.all(cells.map((cell) => cell.key("\0").push("later")));
  const copied = JSON.parse(await ok(["migrate", file, "--store", store, "--json"]));
  assertEquals(copied, rowsOf(file));
  // PostgreSQL adds these up for itself.
  assertEquals(await sql(store, "SELECT principal FROM personal_bytes"), [{
    principal: alice.did,
  }]);
  assertMatch((await run(["migrate", file, "--store", store])).stderr, /has spaces already/);

  await using server = await start(store, old.port);
  await soon(Promise.all([offline, arrived]));
  assertEquals(server.audience, old.audience);
  for (const [i, cell] of cells.entries()) {
    assertEquals(await cell.get({ fresh: true }), { "\0": [i, "later"] });
  }
  assert(await (await bob.client.getBlob(space, hash))!.text() === content);
  await client.revokeSpaceAccess(space, bob.did);
  const log = "SELECT level FROM access_log WHERE grantee = $1 AND space = $2 ORDER BY position";
  assertEquals(await sql(store, log, [bob.did, space]), [{ level: "READ" }, { level: null }]);
  assertEquals(alice.losses, []);
});

Deno.test("postern restored resets clients, and admits only services until it is confirmed", async () => {
  const store = await postgres.newDatabase();
  await using first = await start(store);
  await using alice = await join(first.url, "alice");
  const space = await alice.client.createSpace();
  const note = alice.client.cell(space, "note");
  await note.set("old");
  await first.close();
  const copy = await postgres.newDatabase(store);
  await using second = await start(store, first.port);
  await soon(note.set("new"));
  assertMatch((await run(["restored", "--store", store])).stderr, /stop them all first/);
  await second.close();
  const pending = note.set("written for the newer state").catch((error) => error.code);

  assertMatch(await ok(["restored", "--store", copy]), /Only service DIDs/);
  await using barred = await start(copy, first.port);
  await using service = await join(first.url, "service");
  assertEquals([await soon(pending), await service.client.cell(space, "note").get()], [
    "reset",
    "old",
  ]);
  await assertRejects(() => note.get({ fresh: true }), AuthorizationError);
  await barred.close();

  await ok(["restore", "--confirm", "--store", copy]);
  await using _confirmed = await start(copy, first.port);
  await when(note, (state) => state.status === "ready" && state.value === "old");
});

Deno.test("no message shows the database's password", async () => {
  const store = await postgres.newDatabase();
  const { password } = postgres;
  const { host } = new URL(store);
  const cases: [args: string[], says: RegExp][] = [
    [["serve", "--store", `${store}x`], /does not exist/],
    [["serve", "--store", store.replace(password, `${password}x`)], /authentication failed/],
    [
      ["serve", "--store", `postgres://127.0.0.1:${new URL(store).port}/${password}@${host}/db`],
      /percent-encode/,
    ],
    [["serve", "--store", `postgres://postern:${password}#@${host}/db`], /percent-encode/],
    [["serve", "--store", store.replace("postgres", "mysql")], /postgres:\/\//],
    [["serve", "--store", `postgres://postern:${password}@127.0.0.1:port/db`], /host and port/],
    [["restored", "--store", `postgres://postern:${password}/db`], /host and port/],
    [["serve", `--stor=${store}`], /unknown option/],
    [["check", "--store", store.replace("//", "/")], /postgres:\/\//],
    [["migrate", store, "--store", store], /SQLite file/],
    [["backup", "out.db", "--store", store], /pg_dump/],
    [["restore", "in.db", "--store", store], /pg_dump/],
    [["check", "--store", store], /pg_dump/],
  ];
  for (const [args, says] of cases) {
    const { code, stdout, stderr } = await run(args);
    assertMatch(stderr, says);
    assert(code !== 0 && !(stdout + stderr).includes(password), stderr);
  }
  assert(!(await ok(["serve", "--help"], { env: { POSTERN_STORE: store } })).includes(password));
});

Deno.test("postern router names what is wrong with its flags", async () => {
  using folder = tempFolder();
  const key = ["router", "--identity", `${folder.path}/router.key`];
  await createKeyFile(key[2]);
  assertMatch(await fails(2, ["router"]), /--identity/);
  assertMatch(await fails(2, key), /at least one server/);
  assertMatch(await fails(2, [...key, "--server", "ftp://x"]), /url must be like/);
  assertMatch(await fails(2, [...key, "--server", "ftp://x", "--port", "70000"]), /65535/);
  assertMatch(await fails(2, [...key, "--server", "http://server.invalid"]), /--server-key/);
});
