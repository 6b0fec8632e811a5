import { assertEquals, assertStrictEquals, assertThrows } from "@std/assert";
import * as z from "zod";
import { ValidationError } from "../../mod.ts";
import type { Json } from "../../protocol/json/json.ts";
import { versioningOf } from "../../protocol/schema/schema_version.ts";
import { versioned } from "../../protocol/schema/versioned.ts";

const schema = z.object({ title: z.string(), status: z.enum(["open", "done"]) });
const { upgrade } = versioningOf(versioned({
  version: 3,
  schema,
  migrate: {
    2: ({ name, ...rest }: { name: string }) => ({ ...rest, title: name.trim() }),
    3: ({ done, ...rest }) => ({ ...rest, status: done ? "done" : "open" }),
  },
}))!;

Deno.test("a document goes through each migration after its own version, once", () => {
  const first = { name: " Paint ", done: true };
  assertEquals(upgrade(first), { title: "Paint", status: "done", $schemaVersion: 3 });
  assertStrictEquals(upgrade(first), upgrade(first));
  assertEquals(upgrade({ title: " Wax", $schemaVersion: 2 }), {
    title: " Wax",
    status: "open",
    $schemaVersion: 3,
  });
  const current = upgrade(first);
  assertStrictEquals(upgrade(current), current);
});

Deno.test("a newer document and a failing migration each give a typed error", () => {
  const codeFor = (stored: Json) => assertThrows(() => upgrade(stored), ValidationError).code;
  const documents: Json[] = [{ $schemaVersion: 4 }, {}, 7];
  assertEquals(documents.map(codeFor), ["outdated", "migration", "migration"]);
});

Deno.test("a version without exactly its migrations is refused where it is declared", () => {
  const step = (old: object) => old;
  for (const migrate of [{}, { 3: step }, { 1: step, 2: step, 3: step }, { 2: step, 3: 1 }]) {
    assertThrows(() => versioned({ version: 3, schema, migrate } as never), ValidationError);
  }
});
