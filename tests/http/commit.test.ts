import { assertEquals, assertStringIncludes } from "@std/assert";
import { outcome, sharedSite } from "./site.ts";

Deno.test("a commit sets, patches and deletes together, and gives their version", async () => {
  await using site = await sharedSite();
  const { alice, base, note, tag } = site;
  const [a, b] = ["a", "b"].map((id) => `${base}/collections/tasks/items/${id}`);
  await Promise.all([alice.write(a, { n: 1 }), alice.write(b, [1])]);
  const writes = [
    { id: "note", delete: true, ifVersion: tag },
    { id: "note", scope: "user", set: null, ifVersion: null },
    { collection: "tasks", id: "a", merge: { m: 2 } },
    { collection: "tasks", id: "b", patch: [{ op: "add", path: "/-", value: 2 }] },
  ];
  const { version } = await (await alice.send("POST", `${base}/commit`, { writes })).json();
  assertEquals(await outcome(alice.fetch(note)), "404 absent");
  for (const [path, value] of [[a, { n: 1, m: 2 }], [b, [1, 2]], [`${note}?scope=user`, null]]) {
    const response = await alice.fetch(path as string);
    assertEquals([await response.json(), response.headers.get("etag")], [value, `"${version}"`]);
  }
});

Deno.test("if one write or condition of a commit fails, none is made", async () => {
  await using site = await sharedSite("READ", { limits: { documentBytes: 1000 } });
  const { alice, base, tag } = site;
  const attempt = (last: unknown) =>
    alice.send("POST", `${base}/commit`, { writes: [{ id: "new", set: 1 }, last] });
  for (
    const [last, expected] of [
      [{ id: "note", ifVersion: "stale" }, "412 ConflictError"],
      [{ id: "note", ifVersion: null, set: 1 }, "412 ConflictError"],
      [{ id: "none", ifVersion: "" }, "412 ConflictError"],
      [{ id: "note", patch: [{ op: "test", path: "", value: "bye" }] }, "409 test"],
      [{ id: "none", merge: {} }, "404 absent"],
      [{ id: "note", set: "x".repeat(1000) }, "413 documentBytes"],
      [{ id: "new", set: 2 }, "400 commit"],
      [{ id: "note" }, "400 option"],
      [{ id: "note", set: 1, delete: true }, "400 option"],
      [{ id: "note", delete: false }, "400 option"],
      [{ id: "note", set: 1, ifMatch: tag }, "400 option"],
      [{ id: "note", set: 1, ifVersion: 1 }, "400 option"],
      [{ id: "note", set: 1, scope: "session" }, "400 scope"],
      [{ id: "note", set: 1, collection: 1 }, "400 id"],
      [{ id: "note", patch: {} }, "400 patchFormat"],
      [null, "400 option"],
    ]
  ) assertEquals([last, await outcome(attempt(last))], [last, expected]);
  assertStringIncludes((await (await attempt({ set: 1 })).json()).message, "writes[1]");
  for (const body of [[], { writes: [] }, { writes: [{ id: "new", set: 1 }], erase: true }]) {
    assertEquals(await outcome(alice.send("POST", `${base}/commit`, body)), "400 option");
  }
  assertEquals(await outcome(alice.fetch(`${base}/documents/new`)), "404 absent");
  assertEquals(await outcome(attempt({ id: "note", ifVersion: tag })), "200");
  assertEquals(await alice.read(`${base}/documents/new`), 1);
});

Deno.test("a commit's 412 names the write whose condition failed", async () => {
  await using site = await sharedSite();
  const writes = [
    { id: "a", set: 1 },
    { id: "b", set: 1, ifVersion: null },
    { id: "note", ifVersion: "stale" },
  ];
  const response = await site.alice.send("POST", `${site.base}/commit`, { writes });
  const { path, message } = await response.json();
  assertEquals([response.status, path], [412, ["writes", 2]]);
  assertStringIncludes(message, "writes[2]");
});
