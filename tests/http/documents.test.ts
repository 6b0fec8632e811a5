import { assert, assertEquals, assertNotEquals } from "@std/assert";
import { diskFull, failing, holdNext } from "../support/faulty_store.ts";
import { outcome, sharedSite, until } from "./site.ts";

Deno.test("a document is written, read with its ETag and deleted", async () => {
  await using site = await sharedSite();
  const { alice, bob, note } = site;
  for (const value of [{ text: "héllo\n", list: [1] }, null, false]) {
    const tag = await alice.write(note, value);
    assertNotEquals(tag, site.tag);
    const response = await bob.fetch(note);
    assertEquals([await response.json(), response.headers.get("etag")], [value, tag]);
    assertEquals(await outcome(bob.fetch(note, { headers: { "if-none-match": tag } })), "304");
  }
  assertEquals(await outcome(bob.fetch(note, { headers: { "if-none-match": site.tag } })), "200");
  await alice.write(note);
  assertEquals(await outcome(bob.fetch(note)), "404 absent");
  await until(() => site.server.stats.connections === 0);
  assertEquals([site.server.stats.sessions, site.rows("marks")], [0, 0]);
});

Deno.test("an id that needs escaping names a document of its own", async () => {
  await using site = await sharedSite();
  const ids = ["a/b", "a%2Fb", "a b?#", "é😀", "line\nbreak", "events", "note/events", "100%"];
  const pathOf = (id: string) => `${site.base}/documents/${encodeURIComponent(id)}`;
  for (const id of ids) await site.alice.write(pathOf(id), id);
  for (const id of ids) assertEquals(await site.bob.read(pathOf(id)), id);
});

Deno.test("If-Match and If-None-Match guard a write", async () => {
  await using site = await sharedSite();
  const { alice, note, tag } = site;
  const put = (path: string, headers: HeadersInit) => outcome(alice.send("PUT", path, 1, headers));
  assertEquals(await put(note, { "if-none-match": "*" }), "412 ConflictError");
  assertEquals(await put(`${note}2`, { "if-match": "*" }), "412 ConflictError");
  assertEquals(await alice.read(note), "hello");
  assertEquals(await put(`${note}2`, { "if-none-match": "*" }), "204");
  assertEquals(await put(note, { "if-match": `"other", W/${tag}` }), "204");
  const stale = alice.send("DELETE", note, undefined, { "if-match": tag });
  assertEquals(await outcome(stale), "412 ConflictError");
  assertEquals(await alice.read(note), 1);
});

Deno.test("of many writes that name one version, exactly one lands", async () => {
  await using site = await sharedSite();
  // They gather behind another write, so that all of them find the version current.
  const release = holdNext(site.faults, "write");
  const other = site.alice.write(`${site.note}2`, 0);
  await until(() => !site.faults.intercept);
  const racing = Array.from({ length: 12 }, async (_, n) => {
    const response = site.alice.send("PUT", site.note, n, { "if-match": site.tag });
    return (await outcome(response)).slice(0, 3);
  });
  await until(() => site.server.stats.connections === 13);
  release();
  await other;
  const statuses = await Promise.all(racing);
  assertEquals(statuses.toSorted(), ["204", ...Array(11).fill("412")]);
  assertEquals(await site.alice.read(site.note), statuses.indexOf("204"));
});

Deno.test("a user-scoped document is each caller's own, and a home space needs no creating", async () => {
  await using site = await sharedSite("WRITE");
  const { alice, bob, note } = site;
  await bob.write(`${note}?scope=user`, "mine");
  assertEquals(await bob.read(`${note}?scope=user`), "mine");
  assertEquals(await outcome(alice.fetch(`${note}?scope=user`)), "404 absent");
  assertEquals(await outcome(alice.fetch(`${note}?scope=session`)), "400 scope");
  const home = `/api/spaces/${bob.did}/documents/settings`;
  await bob.write(home, 1);
  assertEquals(await bob.read(home), 1);
  assertEquals(await outcome(alice.fetch(home)), "403 denied");
});

Deno.test("a bad or oversized body is refused with its reason", async () => {
  const limits = { documentBytes: 1000, frameSize: 65_536 };
  await using site = await sharedSite("READ", { limits });
  const put = (body: BodyInit) => outcome(site.alice.fetch(site.note, { method: "PUT", body }));
  assertEquals(await put("{"), "400 json");
  assertEquals(await put(""), "400 json");
  assertEquals(await put(new Uint8Array([0x22, 0xff, 0x22])), "400 json");
  assertEquals((await put("1e999")).slice(0, 3), "400");
  assertEquals(await put("[".repeat(300) + "]".repeat(300)), "413 nesting");
  assertEquals(await put(`"${"x".repeat(2000)}"`), "413 documentBytes");
  assertEquals(await put(`"${"x".repeat(65_530)}"`), "413 frameSize");
  assertEquals(await put(`"${"x".repeat(200_000)}"`), "413 frameSize");
  assertEquals(await site.alice.read(site.note), "hello");
});

Deno.test("a full disk is a 503 that says the write was rejected, and keeps its cause in the log", async () => {
  await using site = await sharedSite();
  site.faults.intercept = failing("write", diskFull);
  const response = await site.alice.send("PUT", site.note, "lost");
  const error = await response.json();
  assertEquals([response.status, error.name, error.outcome], [503, "StoreError", "rejected"]);
  assert(!error.message.includes("disk") && JSON.stringify(site.log).includes("disk"));
  assertEquals(await site.alice.read(site.note), "hello");
});

Deno.test("a number that would change is refused in a body and in a query", async () => {
  await using site = await sharedSite();
  const json = '{"n": 9007199254740993}';
  for (
    const response of [
      await site.alice.fetch(site.note, { method: "PUT", body: json }),
      await site.alice.fetch(`${site.base}/collections/a/query?where=${encodeURIComponent(json)}`),
    ]
  ) {
    const { code, path } = await response.json();
    assertEquals([response.status, code, path], [400, "json", ["n"]]);
  }
  assertEquals(await site.alice.read(site.note), "hello");
});

Deno.test("a reader writes their own instance of a document, within the allowance", async () => {
  await using site = await sharedSite("READ", { limits: { personalBytesPerReader: 500 } });
  const { bob, note } = site;
  const own = `${note}?scope=user`;
  await bob.write(own, "mine");
  assertEquals(await bob.read(own), "mine");
  assertEquals(await outcome(bob.send("PUT", own, "x".repeat(500))), "413 personalBytesPerReader");
  assertEquals(await outcome(bob.send("PUT", note, "ours")), "403 level");
});

Deno.test("a wrong method gets a 405 that lists the right ones, and a wrong path a 404", async () => {
  await using site = await sharedSite();
  const { alice, note, base } = site;
  for (
    const [method, path, ...expected] of [
      ["POST", note, "GET, PUT, PATCH, DELETE, HEAD", "405 method"],
      ["GET", `${base}/commit`, "POST", "405 method"],
      ["PUT", `${note}/events`, "GET, HEAD, POST", "405 method"],
      ["GET", `${base}/nothing`, null, "404 absent"],
    ]
  ) {
    const response = await alice.send(method!, path!);
    assertEquals([response.headers.get("allow"), await outcome(response)], expected);
  }
});

Deno.test("a body that has a key twice is refused", async () => {
  await using site = await sharedSite();
  const put = site.alice.fetch(site.note, { method: "PUT", body: '{"a":1,"a":2}' });
  assertEquals([await outcome(put), await site.alice.read(site.note)], ["400 json", "hello"]);
});
