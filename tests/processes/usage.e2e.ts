import { assertEquals, assertMatch, assertStringIncludes } from "@std/assert";
import { tempFolder } from "../support/process.ts";
import { fails, ok } from "../cli/command.ts";

Deno.test("with --json, bad usage is reported as JSON too", async () => {
  const cases: [string[], string][] = [
    [["get", "--json"], "missing required argument"],
    [["acl", "ls", "--json", "--bogus"], "unknown option"],
    [["watch", "note", "--count", "many", "--json"], "whole number"],
  ];
  for (const [args, cause] of cases) {
    const { error } = JSON.parse(await fails(2, args));
    assertEquals([error.name, error.code], ["ValidationError", "usage"]);
    assertStringIncludes(error.message, cause);
  }
  assertMatch(await fails(2, ["get"]), /^error: missing required argument/);
});

Deno.test("a scope that would end with the command is refused, as is a wish for nothing", async () => {
  assertStringIncludes(
    await fails(2, ["set", "n", "1", "--scope", "session"]),
    '"space" or "user"',
  );
  assertStringIncludes(await fails(2, ["wish", " "]), "Name the entry");
});

Deno.test("stray spaces around a key file's name are dropped", async () => {
  using folder = tempFolder();
  const here = { cwd: folder.path };
  assertEquals(await ok(["id", "new", " me.key "], here), await ok(["id", "show", "me.key"], here));
});
