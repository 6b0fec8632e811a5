import { assertEquals, assertMatch } from "@std/assert";
import { fails, ok, start, startScene } from "../cli/command.ts";

const linesOf = (text: string) => text.trim().split("\n").map((line) => JSON.parse(line));

Deno.test("changes prints until it has caught up, resumes, and with --watch runs until a revoke", async () => {
  await using scene = await startScene();
  const { alice, bob, owner, space } = scene;
  await owner.write("note", "a\u001b[2J");
  const printed = await ok(["changes"], alice);
  assertEquals(printed.includes("\u001b"), false);
  const [list, note, end] = linesOf(printed);
  assertEquals([list.kind, note.space, note.value], ["access", space, "a\u001b[2J"]);

  await owner.delete("note");
  const since = linesOf(await ok(["changes", "--after", `${end.cursor}\r`], alice));
  assertEquals(since.map(({ kind, id }) => [kind, id]), [["document", "note"], [
    "caughtUp",
    undefined,
  ]]);

  assertMatch(await fails(3, ["changes"], bob), /needs OWNER/);
  assertMatch(await fails(3, ["changes", "--all"], alice), /service DID/);
  assertMatch(await fails(2, ["changes", "--all", "--space", space], alice), /either/);
  assertMatch(await fails(2, ["changes", "--after", "7"], alice), /not the cursor/);

  await ok(["acl", "set", bob.did, "owner"], alice);
  await using watching = start(["changes", "--watch", "--collection", "tasks"], bob);
  await watching.stdout.shows(/caughtUp/);
  await owner.add("tasks", "paint");
  await watching.stdout.shows(/"paint"/);
  await ok(["acl", "set", bob.did, "read"], alice);
  assertEquals((await watching.ended).code, 3);
});
