import { assert, assertEquals } from "@std/assert";
import { Identity, RuntimeClient } from "../../mod.ts";
import { seedOf } from "../support/keys.ts";
import { open, RawClient } from "../support/raw_client.ts";
import { World } from "../support/world.ts";
import { type Caller, outcome, sharedSite } from "./site.ts";

const patcher = (type: string) => (caller: Caller, path: string, patch: unknown, headers = {}) =>
  caller.send("PATCH", path, patch, { "content-type": type, ...headers });
const merge = patcher("application/merge-patch+json");
const patch = patcher("application/json-patch+json");

Deno.test("a merge patch sets, removes and replaces as RFC 7396 says", async () => {
  await using site = await sharedSite();
  const { alice, note } = site;
  for (
    const [before, given, after] of [
      [{ a: 1, b: { c: 2, d: 3 } }, { a: 4, b: { c: null } }, { a: 4, b: { d: 3 } }],
      [{ a: null }, { b: null }, { a: null }],
      [{ a: 1 }, {}, { a: 1 }],
      [{ a: [1, 2] }, { a: [null, { b: null }] }, { a: [null, { b: null }] }],
      [{ a: [1] }, { a: { 0: 2, b: null } }, { a: { 0: 2 } }],
      [{ a: "text" }, { a: {} }, { a: {} }],
      [{}, { a: { b: { c: null } } }, { a: { b: {} } }],
      ["text", { a: 1 }, { a: 1 }],
      [{ a: 1 }, null, null],
      [{}, JSON.parse('{"__proto__":{"a":1}}'), JSON.parse('{"__proto__":{"a":1}}')],
    ]
  ) {
    await alice.write(note, before);
    const { status, headers } = await merge(alice, note, given);
    const stored = await alice.fetch(note);
    assertEquals([status, await stored.text()], [204, JSON.stringify(after)]);
    assertEquals(headers.get("etag"), stored.headers.get("etag"));
  }
});

Deno.test("each operation of a JSON Patch sees what those before it did", async () => {
  await using site = await sharedSite();
  const item = `${site.base}/collections/tasks/items/a`;
  await site.alice.write(item, { tags: ["x", "y"], "a/b": { "~1": 1, 0: null }, old: { n: 1 } });
  const operations = [
    { op: "test", path: "/a~1b", value: { 0: null, "~1": 1 }, comment: "ignored" },
    { op: "add", path: "/tags/-", value: "z" },
    { op: "add", path: "/tags/0", value: "w" },
    { op: "move", from: "/tags/1", path: "/tags/3" },
    { op: "remove", path: "/tags/1" },
    { op: "replace", path: "/a~1b/~01", value: 2 },
    { op: "add", path: "/old/m", value: [] },
    { op: "copy", from: "/old", path: "/new" },
    { op: "add", path: "/new/m/0", value: true },
    { op: "test", path: "/old", value: { m: [], n: 1 } },
    { op: "move", from: "/old", path: "/old" },
    { op: "move", from: "/old/n", path: "/" },
  ];
  assertEquals(await outcome(patch(site.alice, item, operations)), "204");
  assertEquals(await site.bob.read(item), {
    tags: ["w", "z", "x"],
    "a/b": { "~1": 2, 0: null },
    old: { m: [] },
    new: { n: 1, m: [true] },
    "": 1,
  });
});

Deno.test("a JSON Patch that is malformed or does not fit changes nothing", async () => {
  await using site = await sharedSite();
  const { alice, note } = site;
  const tag = await alice.write(note, { list: [1, 2], n: 1 });
  const refused = {
    "409 test": [
      { op: "test", path: "/n", value: "1" },
      { op: "test", path: "/list", value: [2, 1] },
      { op: "test", path: "/none", value: null },
    ],
    "409 patch": [
      ...["/none", "/list/2", "/list/-", "/list/01", "/list/length", "/constructor"].flatMap((
        path,
      ) => [
        { op: "remove", path },
        { op: "replace", path, value: 0 },
        { op: "copy", from: path, path: "/x" },
      ]),
      ...["/none/a", "/n/a", "/list/3"].map((path) => ({ op: "add", path, value: 0 })),
    ],
    "400 patchFormat": [
      null,
      { op: "increment", path: "/n" },
      { op: "add", path: "/n" },
      { op: "copy", path: "/n" },
      ...["n", "/~2", "", 0].map((path) => ({ op: "remove", path })),
      { op: "move", from: "/list", path: "/list/0" },
    ],
  };
  for (const [expected, operations] of Object.entries(refused)) {
    for (const last of operations) {
      const answer = await outcome(patch(alice, note, [{ op: "add", path: "/b", value: 1 }, last]));
      assertEquals([last, answer], [last, expected]);
    }
  }
  assertEquals(await outcome(patch(alice, note, { n: 2 })), "400 patchFormat");
  assertEquals(await outcome(alice.fetch(note, { headers: { "if-none-match": tag } })), "304");
  assertEquals(await alice.read(note), { list: [1, 2], n: 1 });
});

Deno.test("a patch needs its format named, the right to write, its document and its version", async () => {
  await using site = await sharedSite();
  const { alice, bob, note, tag, base } = site;
  const unnamed = await patcher("application/json")(alice, note, []);
  assert(unnamed.headers.get("accept-patch")?.includes("application/merge-patch+json"));
  assertEquals(await outcome(unnamed), "415 mediaType");
  assertEquals(await outcome(merge(bob, note, {})), "403 level");
  assertEquals(await outcome(merge(alice, `${base}/documents/none`, { a: 1 })), "404 absent");
  assertEquals(
    await outcome(merge(alice, `${base}/documents/of:${site.space}`, {})),
    "400 accessList",
  );
  const typed = patcher("Application/Merge-Patch+JSON; charset=utf-8");
  const attempt = (tags: string) => outcome(typed(alice, note, { a: 1 }, { "if-match": tags }));
  assertEquals(
    [await attempt(`"other", ${tag}`), await attempt(tag), await attempt('""'), await attempt("*")],
    ["204", "412 ConflictError", "412 ConflictError", "204"],
  );
  await bob.write(`${note}?scope=user`, { mine: 1 });
  assertEquals(await outcome(merge(bob, `${note}?scope=user`, { too: 2 })), "204");
  assertEquals(await bob.read(`${note}?scope=user`), { mine: 1, too: 2 });
});

Deno.test("concurrent patches all land, also beside a client that writes without pause", async () => {
  await using site = await sharedSite("WRITE");
  const { alice, bob, note } = site;
  await alice.write(note, { list: [], count: 0 });
  const identity = await Identity.fromSeed(seedOf("alice"));
  await using client = await RuntimeClient.connect({ url: site.url, identity });
  const numbers = Array.from({ length: 20 }, (_, n) => n);
  let answers: string[] | undefined;
  const patched = Promise.all(numbers.flatMap((n) => [
    outcome(merge(alice, note, { [`field${n}`]: n })),
    outcome(patch(bob, note, [{ op: "add", path: "/list/-", value: n }])),
  ])).then((all) => answers = all);
  const counter = client.cell<{ count: number }>(site.space, "note").key("count");
  let increments = 0;
  for (; !answers && increments < 10_000; increments++) await counter.increment(1);
  assertEquals(new Set(await patched), new Set(["204"]));
  const { list, count, ...fields } = await alice.read(note) as { list: number[]; count: number };
  assertEquals([list.toSorted((a, b) => a - b), count], [numbers, increments]);
  assertEquals(fields, Object.fromEntries(numbers.map((n) => [`field${n}`, n])));
});

Deno.test("a short patch can't stand for more work than a commit may", async () => {
  await using site = await sharedSite("READ", { limits: { frameSize: 65_536 } });
  const { alice, note } = site;
  await alice.write(note, { a: "x".repeat(1000) });
  const back = [{ op: "move", from: "/a", path: "/b" }, { op: "move", from: "/b", path: "/a" }];
  assertEquals(await outcome(patch(alice, note, Array(10).fill(back).flat())), "204");
  assertEquals(await outcome(patch(alice, note, Array(100).fill(back).flat())), "413 frameSize");
  const key = "k".repeat(1000);
  await alice.write(note, { [key]: {} });
  assertEquals(
    await outcome(merge(alice, note, { [key]: { ...Array(100).fill(1) } })),
    "413 frameSize",
  );
  await alice.write(note, Array(20_000).fill(0));
  const shifts = Array(100).fill({ op: "remove", path: "/0" });
  assertEquals(await outcome(patch(alice, note, shifts)), "413 frameSize");
});

Deno.test("a patch copies and moves at most 50,000 values, however few bytes they are", async () => {
  await using site = await sharedSite();
  const { alice, note } = site;
  await alice.write(note, { a: { rows: Array(24_998).fill(0) }, b: 1 });
  const twice = [{ op: "copy", from: "/a", path: "/c" }, { op: "move", from: "/c", path: "/d" }];
  const more = [...twice, { op: "copy", from: "/b", path: "/e" }];
  assertEquals(await outcome(patch(alice, note, more)), "413 patchValues");
  assertEquals(await outcome(patch(alice, note, twice)), "204");
});

Deno.test("a key that was used for one format of patch is refused for the other", async () => {
  await using site = await sharedSite();
  const { alice, note } = site;
  const key = { "idempotency-key": "k" };
  const respelled = { ...key, "content-type": "Application/JSON-Patch+JSON; charset=utf-8" };
  assertEquals(await outcome(patch(alice, note, [], key)), "204");
  assertEquals(await outcome(patch(alice, note, [], respelled)), "204");
  assertEquals(await outcome(merge(alice, note, {}, key)), "422 idempotencyKey");
});

Deno.test("a patch to a document of a later schema version must state that version", async () => {
  await using site = await sharedSite();
  const { alice, note } = site;
  await alice.write(note, { $schemaVersion: 2, a: 1 });
  assertEquals(await outcome(merge(alice, note, { a: 2 })), "400 outdated");
  assertEquals(await outcome(merge(alice, note, { a: 3, $schemaVersion: 2 })), "204");
  assertEquals(await alice.read(note), { $schemaVersion: 2, a: 3 });
});

Deno.test("a socket's commit can't carry a patch in a standard format", async () => {
  await using world = new World();
  const { client } = await world.join("alice");
  const space = await client.createSpace();
  const note = client.cell(space, "note");
  await note.set({ a: 1 });
  const raw = await RawClient.as(world, "alice");
  await raw.send(open("alice", space));
  for (const patches of [[[":note", "merge-patch", {}]], [[":note", "json-patch", "malformed"]]]) {
    const [answer] = await raw.send(raw.commit(":note", {}, { patches }));
    assertEquals(answer.error.code, "commit");
  }
  assertEquals(await note.get({ fresh: true }), { a: 1 });
});

Deno.test("a patch or a commit that is repeated with its key gets its first answer", async () => {
  await using site = await sharedSite();
  const { alice, note, base } = site;
  const tag = await alice.write(note, { a: 1, b: 2, c: 3 });
  const remove = (path: string) => [{ op: "remove", path }];
  const writes = [{ id: "note", patch: remove("/b") }, { id: "new", set: 1, ifVersion: null }];
  for (
    const send of [
      () => patch(alice, note, remove("/a"), { "idempotency-key": "patch", "if-match": tag }),
      () => alice.send("POST", `${base}/commit`, { writes }, { "idempotency-key": "commit" }),
    ]
  ) {
    const answer = async (
      response: Response,
    ) => [response.ok, response.headers.get("etag"), await response.text()];
    const first = await answer(await send());
    assertEquals([first[0], await answer(await send())], [true, first]);
  }
  assertEquals(await alice.read(note), { c: 3 });
});

Deno.test("a JSON Patch that is sent as a merge patch is refused, and replaces nothing", async () => {
  await using site = await sharedSite();
  const { alice, note, base } = site;
  const operations = [{ op: "add", path: "/a", value: 1 }];
  const { code, message } = await (await merge(alice, note, operations)).json();
  assertEquals([code, message.includes("application/json-patch+json")], ["patchFormat", true]);
  const writes = [{ id: "note", merge: operations }];
  assertEquals(await outcome(alice.send("POST", `${base}/commit`, { writes })), "400 patchFormat");
  assertEquals(await alice.read(note), "hello");
});
