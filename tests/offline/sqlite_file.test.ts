import { assert, assertEquals, assertRejects } from "@std/assert";
import { readdirSync, readFileSync } from "node:fs";
import { DatabaseSync } from "node:sqlite";
import { StoreError } from "../../mod.ts";
import { openPlatform } from "../../storage/device/lifecycle/open_platform.ts";
import { seededRandom } from "../support/manual_clock.ts";
import { tempFolder } from "../support/process.ts";
import { change } from "./store_suite.ts";

function deviceFile() {
  const stack = new DisposableStack();
  const folder = stack.use(tempFolder()).path;
  const path = `${folder}/app.db`;
  return {
    path,
    async open(owner = "bob", url = "ws://one.test/") {
      const { store, tabs } = await openPlatform({ url, owner, persist: path });
      stack.defer(() => [store, tabs].forEach((part) => part.close()));
      return { store, tabs };
    },
    /** Whether the file or its journal has `text`. */
    holds: (text: string) =>
      readdirSync(folder, { withFileTypes: true })
        .some((file) => file.isFile() && readFileSync(`${folder}/${file.name}`).includes(text)),
    [Symbol.dispose]: () => stack.dispose(),
  };
}

async function codeOf(call: () => Promise<unknown>): Promise<string | undefined> {
  return (await assertRejects(call, StoreError)).code;
}

Deno.test("another principal or server on the same file sees and wipes nothing of the first", async () => {
  using file = deviceFile();
  const bob = await file.open();
  await bob.store.write(change({ note: "mine" }));
  await bob.tabs.tryLock("tab");
  for (const other of [await file.open("carol"), await file.open("bob", "ws://two.test/")]) {
    assertEquals(await other.store.scan(""), []);
    assert(await other.tabs.tryLock("tab"));
    await other.store.write(change({}, { erase: [""] }));
  }
  const again = await file.open("bob", "ws://one.test/?secret=1");
  assertEquals(await again.store.scan(""), [["note", "mine"]]);
  const modeOf = (path: string) => Deno.statSync(path).mode! & 0o777;
  assertEquals(["", "-journal", "-locks"].map((end) => modeOf(file.path + end)), [
    0o600,
    0o600,
    0o700,
  ]);
});

Deno.test("what is erased leaves no byte in the file, though SQLite has moved its rows about", async () => {
  using file = deviceFile();
  const { store } = await file.open();
  const random = seededRandom(1);
  for (let round = 0; round < 6; round++) {
    const entries = Array.from({ length: 1_000 }, () => {
      const word = random() < 0.2 ? "SECRET" : "public";
      const value = random() < 0.3 ? undefined : word.repeat(1 + random() ** 4 * 200);
      return [`${word}/${Math.floor(random() * 1_500)}`, value];
    });
    await store.write(change(Object.fromEntries(entries)));
  }
  const key = [..."SECRET"].join("\0");
  assert(file.holds("SECRET") && file.holds(key));
  const kept = await store.scan("public/");
  await store.write(change({}, { erase: ["SECRET/"] }));
  assertEquals([file.holds("SECRET"), file.holds(key)], [false, false]);
  assertEquals(await store.scan(""), kept);
});

Deno.test("an erasure lets the other tabs read their messages, and leaves none in the file", async () => {
  using file = deviceFile();
  const [first, second] = [await file.open(), await file.open()];
  const heard: unknown[] = [];
  second.tabs.listen((message) => heard.push(message));
  first.tabs.post("SECRET");
  await first.store.write(change({}, { erase: ["space/"] }));
  assertEquals([heard, file.holds("SECRET")], [["SECRET"], false]);
});

Deno.test("a file that is deleted under a client is evicted, and its successor is left alone", async () => {
  using file = deviceFile();
  const { store } = await file.open();
  Deno.removeSync(file.path);
  assertEquals(await codeOf(() => store.get([])), "evicted");
  const next = await file.open();
  assertEquals(await codeOf(() => store.write(change({ note: "late" }))), "evicted");
  assertEquals(await next.store.scan(""), []);
});

Deno.test("a file that is newer, damaged or another program's is refused and left as it is", async () => {
  const cases = {
    format: "PRAGMA application_id = 0x50737464; PRAGMA user_version = 2; CREATE TABLE new (a)",
    open: "PRAGMA journal_mode = WAL; CREATE TABLE theirs (a)",
    damaged: undefined,
  };
  for (const [code, sql] of Object.entries(cases)) {
    using file = deviceFile();
    if (sql) {
      const db = new DatabaseSync(file.path);
      db.exec(sql);
      db.close();
    } else Deno.writeTextFileSync(file.path, "not a database ".repeat(100));
    const before = Deno.readFileSync(file.path);
    assertEquals(await codeOf(file.open), code);
    assertEquals(Deno.readFileSync(file.path), before);
  }
});
