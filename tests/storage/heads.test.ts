import { assert, assertEquals } from "@std/assert";
import { SqliteStore } from "../../storage/server/store/sqlite/sqlite_store.ts";
import { didOf } from "../support/keys.ts";
import { setting } from "./removal_suite.ts";

Deno.test("SQLite gives small texts with a few heads, and not with so many that they would fill memory", async () => {
  const store = SqliteStore.open(":memory:");
  await using stack = new AsyncDisposableStack();
  stack.defer(() => store.close());
  const note = setting(didOf("space"), ":note", "x".repeat(2_000));
  await store.write({ documents: [note], watermarks: [], spaces: [] });
  // This moves the journal into the tables.
  await store.expire({ ...store.facts, open: [], idle: [] });
  const read = (count: number) => store.readHeads(Array(count).fill({ ...note, withText: true }));
  assertEquals((await read(100))[0]?.text?.length, note.size);
  assert((await read(3_000)).every((head) => head!.size === note.size && !head!.text));
});
