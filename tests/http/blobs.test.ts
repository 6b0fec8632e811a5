import { assert, assertEquals, assertRejects } from "@std/assert";
import { createHash, randomBytes } from "node:crypto";
import { diskFull, failing, holdNext } from "../support/faulty_store.ts";
import { type Caller, outcome, sharedSite, until } from "./site.ts";

const MIB = 2 ** 20;
const sha256 = (bytes: Uint8Array) => createHash("sha256").update(bytes).digest("hex");

function post(caller: Caller, base: string, body: BodyInit, init?: RequestInit): Promise<Response> {
  return caller.fetch(`${base}/blobs`, { method: "POST", body, ...init });
}

/** Stores a blob, and returns its path. */
async function upload(caller: Caller, base: string, body: BodyInit): Promise<string> {
  return `${base}/blobs/${(await (await post(caller, base, body)).json()).hash}`;
}

/** A body that has sent one chunk's worth, and goes on as the test says. */
function openBody() {
  let controller!: ReadableStreamDefaultController<Uint8Array>;
  const body = new ReadableStream<Uint8Array>({ start: (given) => void (controller = given) });
  controller.enqueue(new Uint8Array(MIB));
  return { body, controller };
}

Deno.test("a blob of any size comes back whole, under its SHA-256", async () => {
  await using site = await sharedSite();
  for (const size of [0, 1, MIB, 2 * MIB + 1]) {
    const bytes = new Uint8Array(randomBytes(size));
    const hash = sha256(bytes);
    const stored = await post(site.alice, site.base, bytes);
    assertEquals([stored.status, await stored.json()], [201, { hash, size }]);
    const path = `${site.base}/blobs/${hash}`;
    assertEquals(sha256(await (await site.bob.fetch(path)).bytes()), hash);
    const head = await site.bob.fetch(path, { method: "HEAD" });
    assertEquals([await outcome(head), head.headers.get("content-length")], ["200", `${size}`]);
  }
});

Deno.test("the same content is kept once, and a delete gives its room back", async () => {
  await using site = await sharedSite("READ", { limits: { spaceBytes: 100_000 } });
  const { alice, base } = site;
  const [first, second] = ["a".repeat(60_000), "b".repeat(60_000)];
  await upload(alice, base, "twice");
  await upload(alice, base, "twice");
  assertEquals(site.rows("chunks"), 1);
  const path = await upload(alice, base, first);
  assertEquals(await outcome(post(alice, base, second)), "413 spaceBytes");
  await alice.write(path);
  assertEquals([await outcome(alice.fetch(path)), site.rows("chunks")], ["404 absent", 1]);
  assertEquals(await outcome(post(alice, base, second)), "201");
});

Deno.test("a blob is served so that it can't run as a page, whatever type it was sent as", async () => {
  await using site = await sharedSite();
  const page = new Blob(["<script>alert(1)</script>"], { type: "text/html" });
  const response = await site.bob.fetch(await upload(site.alice, site.base, page));
  assertEquals(await response.text(), await page.text());
  const expected = {
    "content-type": "application/octet-stream",
    "content-disposition": "attachment",
    "content-security-policy": "default-src 'none'; sandbox",
    "x-content-type-options": "nosniff",
    "cache-control": "no-store",
  };
  for (const [name, value] of Object.entries(expected)) {
    assertEquals(response.headers.get(name), value);
  }
});

Deno.test("knowing a hash gives no access, and a reader can neither add nor delete", async () => {
  await using site = await sharedSite("none");
  const { alice, bob, base } = site;
  const path = await upload(alice, base, "secret");
  assertEquals(await outcome(bob.fetch(path)), "403 denied");
  assertEquals(await outcome(bob.fetch(path.replace(site.space, bob.did))), "404 absent");
  await alice.write(site.bobsEntry, { level: "READ" });
  assertEquals(await outcome(post(bob, base, "more")), "403 level");
  assertEquals(await outcome(bob.send("DELETE", path)), "403 level");
  assertEquals(await outcome(bob.fetch(`${base}/blobs/abc`)), "400 hash");
  assertEquals(await (await bob.fetch(path)).text(), "secret");
});

Deno.test("a blob over the limit gets a 413 with the reason, declared or streamed", async () => {
  await using site = await sharedSite("READ", { limits: { blobBytes: MIB } });
  const large = new Blob([new Uint8Array(16 * MIB)]);
  for (const body of [large, large.stream(), large.slice(0, MIB + 1).stream()]) {
    const response = await post(site.alice, site.base, body);
    const { name, code, max } = await response.json();
    assertEquals([response.status, name, code, max], [413, "LimitError", "blobBytes", MIB]);
    assertEquals(site.rows("chunks"), 0);
  }
  assertEquals(await outcome(post(site.alice, site.base, large.slice(0, MIB))), "201");
});

Deno.test("a revoke during an upload refuses it, and leaves nothing", async () => {
  await using site = await sharedSite("WRITE");
  const { body, controller } = openBody();
  const response = post(site.bob, site.base, body);
  await until(() => site.rows("chunks") === 1);
  await site.alice.write(site.bobsEntry);
  controller.close();
  assertEquals(await outcome(response), "403 denied");
  assertEquals([site.rows("blobs"), site.rows("chunks")], [0, 0]);
});

Deno.test("a revoke during a download cuts it short, visibly", async () => {
  await using site = await sharedSite();
  // More than the sockets between them can hold.
  const path = await upload(site.alice, site.base, new Uint8Array(32 * MIB));
  const [bobs, alices] = [await site.bob.fetch(path), await site.alice.fetch(path)];
  await site.alice.write(site.bobsEntry);
  await assertRejects(() => bobs.bytes(), TypeError);
  assertEquals((await alices.bytes()).length, 32 * MIB);
});

Deno.test("an upload that its sender drops leaves no part, and is no failure of the server", async () => {
  await using site = await sharedSite("READ", { limits: { transfersPerPrincipal: 1 } });
  const { body, controller } = openBody();
  const response = post(site.alice, site.base, body);
  await until(() => site.rows("chunks") === 1);
  assertEquals(await outcome(post(site.alice, site.base, "x")), "429 transfersPerPrincipal");
  controller.error(new Error("Dropped"));
  await assertRejects(() => response);
  await until(() => site.rows("chunks") === 0);
  assertEquals(await outcome(post(site.alice, site.base, "x")), "201");
  assertEquals([site.rows("blobs"), site.log], [1, []]);
});

Deno.test("a download that is dropped before it starts does not use up a transfer", async () => {
  await using site = await sharedSite("READ", { limits: { transfersPerPrincipal: 1 } });
  const path = await upload(site.alice, site.base, "content");
  const release = holdNext(site.faults, "readBlob");
  const drop = new AbortController();
  const response = site.bob.fetch(path, { signal: drop.signal });
  await until(() => !site.faults.intercept);
  drop.abort();
  await assertRejects(() => response);
  // By the end of these round trips the server has seen the connection close.
  for (let i = 0; i < 3; i++) await outcome(fetch(`${site.url}/health`));
  release();
  assertEquals(await (await site.bob.fetch(path)).text(), "content");
});

Deno.test("an upload whose last step is rejected by the store leaves no part", async () => {
  await using site = await sharedSite();
  site.faults.intercept = failing("write", diskFull);
  assertEquals(await outcome(post(site.alice, site.base, "content")), "503 write");
  assertEquals(site.rows("chunks"), 0);
  assert(site.log.some(({ event }) => event === "store.failed"));
});

Deno.test("unfinished uploads count towards their space's size", async () => {
  await using site = await sharedSite("READ", { limits: { spaceBytes: 1_500_000 } });
  const { alice, base } = site;
  const { readable, writable } = new TransformStream();
  const writer = writable.getWriter();
  const first = outcome(post(alice, base, readable));
  await writer.write(new Uint8Array(2 ** 20));
  while (site.rows("chunks") === 0) await alice.fetch("/health").then((reply) => reply.text());
  const second = await outcome(post(alice, base, "b".repeat(1_000_000)));
  await writer.close();
  assertEquals([await first, second], ["201", "413 spaceBytes"]);
  assertEquals(await outcome(post(alice, base, "c".repeat(400_000))), "201");
});
