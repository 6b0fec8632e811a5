import { assert, assertEquals, assertNotEquals } from "@std/assert";
import { type Caller, outcome, sharedSite } from "../http/site.ts";
import { didOf } from "../support/keys.ts";

const keyed = (key: string, more = {}) => ({ "idempotency-key": key, ...more });

/** All that a repeat must have of the first response. */
async function whole(pending: Promise<Response>) {
  const response = await pending;
  return {
    status: response.status,
    tag: response.headers.get("etag"),
    body: await response.text(),
  };
}

const countItems = async (caller: Caller, base: string) =>
  (await caller.read(`${base}/collections/orders/query`) as { items: [] }).items.length;

Deno.test("repeats of an add, together or later, make one item and get its id and tag", async () => {
  await using site = await sharedSite("WRITE");
  const { alice, bob, base } = site;
  const add = (caller: Caller, key: string, value: object = { a: 1, b: 2 }) =>
    whole(caller.send("POST", `${base}/collections/orders/items`, value, keyed(key)));
  const answers = await Promise.all(Array.from({ length: 8 }, () => add(alice, 'order "1"')));
  answers.push(await add(alice, '"order \\"1\\""', { b: 2, a: 1 }));
  assertEquals(answers[0].status, 201);
  for (const answer of answers) assertEquals(answer, answers[0]);
  assertEquals(await countItems(alice, base), 1);

  // Another principal's key, and another space's, is another key.
  assertNotEquals((await add(bob, 'order "1"')).body, answers[0].body);
  assertEquals(await countItems(alice, base), 2);
  const inHome = `/api/spaces/${alice.did}/documents/note`;
  assertEquals(await outcome(alice.send("PUT", inHome, 1, keyed('order "1"'))), "204");
});

Deno.test("a repeat gets its first answer when its If-Match no longer holds", async () => {
  await using site = await sharedSite();
  const { alice, note, tag } = site;
  const put = (key: string) => alice.send("PUT", note, "first", keyed(key, { "if-match": tag }));
  const first = await whole(put("k"));
  assertEquals(first.tag, (await whole(alice.fetch(note))).tag);
  await alice.write(note, "later");
  assertEquals(await whole(put("k")), first);
  assertEquals(await alice.read(note), "later");
  assertEquals(await outcome(put("other")), "412 ConflictError");
  // A request that failed has not used its key up.
  assertEquals(await outcome(alice.send("PUT", note, "last", keyed("other"))), "204");
});

Deno.test("a repeated patch or commit is applied once", async () => {
  await using site = await sharedSite();
  const { alice, base, note } = site;
  await alice.write(note, []);
  const patch = [{ op: "add", path: "/-", value: 1 }];
  const type = { "content-type": "application/json-patch+json" };
  for (
    const send of [
      () => alice.send("PATCH", note, patch, keyed("patch", type)),
      () =>
        alice.send("POST", `${base}/commit`, { writes: [{ id: "note", patch }] }, keyed("commit")),
    ]
  ) {
    const first = await whole(send());
    assertEquals([first.status < 300, await whole(send())], [true, first]);
  }
  assertEquals(await alice.read(note), [1, 1]);
});

Deno.test("a key with another request is refused, and so is a malformed key", async () => {
  await using site = await sharedSite();
  const { alice, note, base, tag } = site;
  assertEquals(await outcome(alice.send("PUT", note, "first", keyed("k"))), "204");
  for (
    const other of [
      alice.send("PUT", note, "second", keyed("k")),
      alice.send("PUT", `${note}2`, "first", keyed("k")),
      alice.send("PUT", `${note}?scope=user`, "first", keyed("k")),
      alice.send("PUT", note, "first", keyed("k", { "if-match": tag })),
      alice.send("DELETE", note, undefined, keyed("k")),
      alice.send("POST", `${base}/blobs`, "first", keyed("k")),
    ]
  ) assertEquals(await outcome(other), "422 idempotencyKey");
  assertEquals(
    await outcome(alice.send("DELETE", base, undefined, keyed("k"))),
    "422 idempotencyKey",
  );
  for (const key of ["", '""', '"open', '"a", "b"', "x".repeat(256), "é"]) {
    assertEquals([key, await outcome(alice.send("PUT", note, 1, keyed(key)))], [key, "400 option"]);
  }
  const { message } = await (await alice.send("PUT", note, 1, keyed("café"))).json();
  assert(message.endsWith("another character at position 4"), message);
  assertEquals(await alice.read(note), "first");
});

Deno.test("a repeated grant does not undo a revoke, and a repeated deletion deletes nothing", async () => {
  await using site = await sharedSite("none");
  const { alice, bob, note, bobsEntry } = site;
  const grant = () => outcome(alice.send("PUT", bobsEntry, { level: "READ" }, keyed("grant")));
  assertEquals([await grant(), await outcome(bob.fetch(note))], ["204", "200"]);
  await alice.write(bobsEntry);
  assertEquals([await grant(), await outcome(bob.fetch(note))], ["204", "403 denied"]);

  const remove = (path: string) => outcome(alice.send("DELETE", path, undefined, keyed(path)));
  assertEquals(await remove(note), "204");
  await alice.write(note, "again");
  assertEquals([await remove(note), await alice.read(note)], ["204", "again"]);
  assertEquals([await remove(site.base), await remove(site.base)], ["204", "403 denied"]);
  assertEquals(await remove(`/api/spaces/${alice.did}`), "400 option");
});

Deno.test("a caller who has lost the level that a request took learns nothing of its key", async () => {
  await using site = await sharedSite("WRITE");
  const { alice, bob, note, bobsEntry } = site;
  const attempts = () =>
    Promise.all(
      [["first", "k"], ["other", "k"], ["first", "unused"]].map(([value, key]) =>
        whole(bob.send("PUT", note, value, keyed(key)))
      ),
    );
  const first = await whole(bob.send("PUT", note, "first", keyed("k")));
  for (const level of [{ level: "READ" }, undefined]) {
    await alice.write(bobsEntry, level);
    const [repeat, ...others] = await attempts();
    assertEquals([repeat.status, ...others], [403, repeat, repeat]);
  }
  await alice.write(bobsEntry, { level: "WRITE" });
  assertEquals((await attempts())[0], first);
});

Deno.test("a repeat gets the same invite, whose secret is not in the store", async () => {
  await using site = await sharedSite("none");
  const { alice, bob, base, server: { context: { store } } } = site;
  const invite = () => whole(alice.send("POST", `${base}/invites`, {}, keyed("my-own-key")));
  const [first, second] = await Promise.all([invite(), invite()]);
  assertEquals([second, (await alice.read(`${base}/invites`) as []).length], [first, 1]);

  const { token } = JSON.parse(first.body);
  const keys = await store.listKeys({ space: site.space, of: "documents", limit: 100 });
  const stored = [keys, await store.readTexts(keys.map((key) => ({ space: site.space, key })))]
    .join();
  assert(stored.includes('"request"'));
  assert(!stored.includes(token.split("~")[1]) && !stored.includes("my-own-key"));

  const join = () => whole(bob.send("POST", `${base}/join`, { token }, keyed("join")));
  const joined = await join();
  await alice.write(site.bobsEntry, { level: "WRITE" });
  assertEquals([joined.status, await join()], [200, joined]);
});

Deno.test("repeats make one space, root or child, and do not bring it back once deleted", async () => {
  await using site = await sharedSite();
  const { alice } = site;
  const count = async () => (await alice.read("/api/spaces") as []).length;
  for (const body of [{}, { parent: site.space }]) {
    const create = (given: object = body) => alice.send("POST", "/api/spaces", given, keyed("new"));
    const first = await Promise.all([whole(create()), whole(create()), whole(create())]);
    assertEquals([first[0].status, ...first], [201, first[0], first[0], first[0]]);
    const made = await count();
    assertEquals(await outcome(create({ ...body, grants: { "*": "READ" } })), "422 idempotencyKey");
    await alice.write(`/api/spaces/${JSON.parse(first[0].body).space}`);
    assertEquals([await whole(create()), await count()], [first[0], made - 1]);
  }
});

Deno.test("uploads, deletions of blobs and disabling are not done again by a repeat", async () => {
  await using site = await sharedSite("READ", { serviceDids: [didOf("service")] });
  const { alice, bob, base } = site;
  const upload = (key: string, text = "bytes") =>
    alice.send("POST", `${base}/blobs`, text, keyed(key));
  const first = await whole(upload("up"));
  const blob = `${base}/blobs/${JSON.parse(first.body).hash}`;
  const remove = () => outcome(alice.send("DELETE", blob, undefined, keyed("down")));
  assertEquals(await remove(), "204");
  assertEquals([await whole(upload("up")), await outcome(alice.fetch(blob))], [
    first,
    "404 absent",
  ]);
  for (const text of ["other", "many more bytes"]) {
    assertEquals(await outcome(upload("up", text)), "422 idempotencyKey");
  }
  await whole(upload("up again"));
  assertEquals([await remove(), await outcome(alice.fetch(blob))], ["204", "200"]);

  const [service, path] = [await site.signIn("service"), `/api/disabled/${bob.did}`];
  const disable = () => outcome(service.send("PUT", path, undefined, keyed("off")));
  assertEquals([await disable(), await outcome(bob.fetch(site.note))], ["204", "403 denied"]);
  await service.write(path);
  assertEquals([await disable(), await outcome(bob.fetch(site.note))], ["204", "200"]);
});

Deno.test("keys fill their space's quota and none makes room, yet access can still be taken away", async () => {
  await using site = await sharedSite("READ", { limits: { spaceBytes: 8_000 } });
  const { alice, note } = site;
  const put = (i: number) => alice.send("PUT", note, i % 10, keyed(`k${i}`));
  const first = await whole(put(0));
  let [n, last] = [1, "204"];
  while (last === "204" && n < 100) last = await outcome(put(n++));
  assertEquals(last, "413 spaceBytes");
  assertEquals(await whole(put(0)), first);
  assertEquals(await outcome(alice.send("PUT", note, 1)), "204");
  assertEquals(await outcome(alice.send("DELETE", site.bobsEntry, undefined, keyed("out"))), "204");
});

Deno.test("a reader's keys count towards their allowance", async () => {
  await using site = await sharedSite("READ", { limits: { personalBytesPerReader: 2_000 } });
  const put = (i: number) => site.bob.send("PUT", `${site.note}?scope=user`, 1, keyed(`k${i}`));
  let [n, last] = [0, "204"];
  while (last === "204" && n < 100) last = await outcome(put(n++));
  assertEquals([n > 2, last], [true, "413 personalBytesPerReader"]);
  const { message } = await (await put(n)).json();
  assert(message.includes("idempotency key"), message);
});
