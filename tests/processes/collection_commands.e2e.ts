import { assertEquals, assertStringIncludes } from "@std/assert";
import { fails, ok, run, start, startScene } from "../cli/command.ts";

const ranksIn = (text: string) => [...text.matchAll(/"rank":(\d+)/g)].map(([, rank]) => +rank);

Deno.test("items are added, and queried a page at a time or all at once", async () => {
  await using scene = await startScene({ limits: { queryBytes: 5_000 } });
  const { alice, bob, owner } = scene;
  const id = await ok(["item", "add", "tasks", '{"rank": 999}'], alice);
  await Promise.all(
    Array.from({ length: 300 }, (_, rank) => owner.add("tasks", { rank, text: "ten chars." })),
  );
  const top = ["query", "tasks", "--order-by", "rank:DESC", "--limit", "2"];
  const { stdout, stderr } = await run(top, bob);
  assertEquals(JSON.parse(stdout.split("\n")[0]), { id, value: { rank: 999 } });
  const [, next] = stderr.match(/--after (\S+)/)!;
  assertEquals(ranksIn(await ok([...top, "--after", next, "--json"], bob)), [298, 297]);
  const all = ["query", "tasks", "--where", '{"rank": {"lt": 250}}', "--all"];
  assertEquals(ranksIn(await ok([...all, "--limit", "50"], bob)), [...Array(250).keys()]);
  assertStringIncludes(await fails(1, all, bob), "lower its limit");
  assertStringIncludes(await fails(2, ["query", "tasks", "--where", "[1]"], bob), "an object");
  assertStringIncludes(await fails(3, ["item", "add", "tasks", "1"], bob), "WRITE");
  assertEquals(await ok(["query", "tasks", "--scope", "user"], alice), "");
});

Deno.test("a watched query prints each page, until access is lost", async () => {
  await using scene = await startScene();
  const { bob, owner } = scene;
  await using watching = start(
    ["query", "tasks", "--watch", "--json", "--where", '{"rank":1}'],
    bob,
  );
  await watching.stdout.shows(/items/);
  await owner.add("tasks", { rank: 2 });
  const id = await owner.add("tasks", { rank: 1 });
  await watching.stdout.shows(/rank/);
  await owner.revoke(bob.did);
  const { code, stdout } = await watching.ended;
  assertEquals([code, stdout], [
    3,
    `{"items":[]}\n{"items":[{"id":"${id}","value":{"rank":1}}]}\n`,
  ]);
});

Deno.test("items are counted, once or as they change", async () => {
  await using scene = await startScene();
  const { bob, owner } = scene;
  for (const status of ["open", "done", "open"]) await owner.add("tasks", { status });
  assertEquals(await ok(["count", "tasks", "--where", '{"status": "open"}'], bob), "2");
  assertEquals(
    await ok(
      ["count", "tasks", "--by", "status", "--search", "do", "--search-fields", "status"],
      bob,
    ),
    '{"value":"done","count":1}',
  );
  assertStringIncludes(await fails(2, ["count", "tasks", "--by", " "], bob), "by must be");
  await using watching = start(["count", "tasks", "--watch", "--count", "2", "--json"], bob);
  await watching.stdout.shows(/count/);
  await owner.add("tasks", {});
  const { code, stdout } = await watching.ended;
  assertEquals([code, stdout], [0, '{"count":3}\n{"count":4}\n']);
});
