// What format 1 has left on people's devices. A release that writes something else must still open these.
import { assertEquals } from "@std/assert";
import { DatabaseSync } from "node:sqlite";
import { openPlatform } from "../../storage/device/lifecycle/open_platform.ts";
import { shown } from "../support/observe.ts";
import { tempFolder } from "../support/process.ts";
import ROWS from "./format_1.json" with { type: "json" };
import { laptop } from "./laptop.ts";

Deno.test("the rows of format 1 give their replica, their failed write and their unsent ones", async () => {
  await using world = await laptop();
  const { space, laptop: { rows } } = world;
  await world.kill(world.bob);
  rows.clear();
  for (const [key, value] of Object.entries<string | { base64: string }>(ROWS)) {
    rows.set(
      key,
      typeof value === "string" ? value : Uint8Array.fromBase64(value.base64),
    );
  }

  const { client, link } = await world.openOffline({ persist: true });
  const note = client.cell(space, "note");
  const tasks = client.collection<{ title: string }>(space, "tasks").query({ orderBy: "title" });
  for (const live of [note, tasks]) live.subscribe(() => {});
  await world.idle();
  const { status, otherWrites } = client.device.state;
  assertEquals([status, otherWrites, shown(note)], ["ready", 3, "hello again"]);
  const { items, incomplete } = await tasks.get();
  assertEquals([items.map(({ value }) => value.title), incomplete], [["kept"], undefined]);

  await link.plugIn();
  assertEquals([await world.stored("note"), await world.stored("count")], ["hello again", 2]);
  const failed = client.failedWrites.state.map((
    { error, input },
  ) => [error.code, "value" in input && input.value]);
  assertEquals([failed, world.outbox()], [[["denied", "failed"]], []]);
});

Deno.test("a SQLite file of format 1 opens, with each store under its name", async () => {
  using folder = tempFolder();
  const persist = `${folder.path}/app.db`;
  const db = new DatabaseSync(persist);
  // The same digest, after "postern-", names a database in IndexedDB.
  const name = "qtA29i2LvxaK7rx8Akec";
  db.exec(`PRAGMA application_id = 1349743716; PRAGMA user_version = 1;
    CREATE TABLE rows (store TEXT NOT NULL, key BLOB NOT NULL, value ANY NOT NULL,
      is_escaped INTEGER NOT NULL, PRIMARY KEY (store, key)) STRICT;
    CREATE TABLE messages (store TEXT NOT NULL, recipient TEXT NOT NULL, message TEXT NOT NULL) STRICT;
    INSERT INTO rows VALUES ('${name}', x'0061', 'text', 0), ('${name}', x'0062', x'01ff', 0),
      ('${name}', x'0063', '"\\u0000"', 1)`);
  db.close();
  const { store, tabs } = await openPlatform({
    url: "wss://sync.example/",
    owner: "did:example:bob",
    persist,
  });
  assertEquals(await store.scan(""), [["a", "text"], ["b", new Uint8Array([1, 255])], ["c", "\0"]]);
  store.close();
  tabs.close();
});
