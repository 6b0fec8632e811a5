import { assertEquals, assertRejects } from "@std/assert";
import { stub } from "@std/testing/mock";
import {
  AuthorizationError,
  ClosedError,
  Identity,
  LimitError,
  ProtocolError,
  RuntimeClient,
  ValidationError,
} from "../../mod.ts";
import { seedOf } from "../support/keys.ts";
import { eventsOf } from "../http/events.ts";
import { sharedSite } from "../http/site.ts";

async function connect(url: string, name: string): Promise<RuntimeClient> {
  return RuntimeClient.connect({ url, identity: await Identity.fromSeed(seedOf(name)) });
}

Deno.test("a client puts, gets and deletes blobs, also once its token has expired", async () => {
  await using site = await sharedSite();
  await using alice = await connect(site.url, "alice");
  const space = await alice.createSpace();
  const bytes = new TextEncoder().encode("héllo");
  const blob = await alice.putBlob(space, "héllo");
  assertEquals(blob.size, 6);
  for (const content of [bytes, bytes.buffer, new Blob([bytes]), new Blob([bytes]).stream()]) {
    assertEquals(await alice.putBlob(space, content), blob);
  }
  site.clock.skew += 900_000;
  assertEquals(await alice.putBlob(space, bytes), blob);
  assertEquals(await (await alice.getBlob(space, blob.hash))?.text(), "héllo");
  assertEquals(await alice.getBlob(alice.principal, blob.hash), undefined);
  await alice.deleteBlob(space, blob.hash);
  assertEquals(await alice.getBlob(space, blob.hash), undefined);
});

Deno.test("a client's blob calls fail with typed errors", async () => {
  await using site = await sharedSite("READ", { limits: { blobBytes: 1000 } });
  await using bob = await connect(site.url, "bob");
  const { space } = site;
  const large = new Uint8Array(8 * 2 ** 20);
  const limit = await assertRejects(() => bob.putBlob(bob.principal, large), LimitError);
  assertEquals([limit.code, limit.max], ["blobBytes", 1000]);
  const level = await assertRejects(() => bob.putBlob(space, "x"), AuthorizationError);
  assertEquals(level.code, "level");
  await assertRejects(() => bob.putBlob(space, {} as Blob), ValidationError);
  await assertRejects(() => bob.getBlob(space, "abc"), ValidationError);
  await site.alice.write(site.bobsEntry);
  const denial = await assertRejects(() => bob.getBlob(space, "0".repeat(64)), AuthorizationError);
  assertEquals([denial.code, denial.space], ["denied", space]);
});

Deno.test("signing out cuts off an upload and a download", async () => {
  await using site = await sharedSite();
  await using alice = await connect(site.url, "alice");
  const { hash } = await alice.putBlob(site.space, new Uint8Array(32 * 2 ** 20));
  const download = (await alice.getBlob(site.space, hash))!;
  const { readable, writable } = new TransformStream<Uint8Array, Uint8Array>();
  const upload = alice.putBlob(site.space, readable);
  upload.catch(() => {});
  const writer = writable.getWriter();
  await writer.write(new Uint8Array(1));
  await alice.signOut();
  await writer.close().catch(() => {});
  assertEquals((await assertRejects(() => upload, ClosedError)).outcome, "unknown");
  await assertRejects(() => download.bytes(), ClosedError);
});

Deno.test("a client and HTTP share documents, and a patch reaches a stream as the whole value", async () => {
  await using site = await sharedSite();
  await using alice = await connect(site.url, "alice");
  await site.alice.write(site.note, { count: 1, text: "a" });
  await using events = await eventsOf(site.bob.fetch(`${site.note}/events`));
  const note = alice.cell<{ count: number; text: string }>(site.space, "note");
  assertEquals(await note.get(), { count: 1, text: "a" });
  await note.key("count").increment();
  assertEquals((await events.take(2))[1], ["document", { count: 2, text: "a" }]);
});

/** Makes `fetch` pass each upload's body through `change`. */
function changeUploads(change: (body: BodyInit) => BodyInit): Disposable {
  const real = fetch;
  return stub(
    globalThis,
    "fetch",
    (url: string | URL | Request, init?: RequestInit) =>
      real(url, `${url}`.endsWith("/blobs") ? { ...init, body: change(init!.body!) } : init),
  );
}

Deno.test("a stream is stored whole in Firefox, whose fetch makes a string of it", async () => {
  await using site = await sharedSite();
  await using alice = await connect(site.url, "alice");
  using _fetch = changeUploads((body) => body instanceof ReadableStream ? `${body}` : body);
  Object.defineProperty(navigator, "userAgent", { value: "Mozilla/5.0", configurable: true });
  try {
    const { hash } = await alice.putBlob(site.space, new Blob(["one", "two"]).stream());
    assertEquals(await (await alice.getBlob(site.space, hash))?.text(), "onetwo");
  } finally {
    Reflect.deleteProperty(navigator, "userAgent");
  }
});

Deno.test("an upload that was changed on its way is not reported as stored", async () => {
  await using site = await sharedSite();
  await using alice = await connect(site.url, "alice");
  using _fetch = changeUploads(() => "wrong");
  for (const content of ["right", new Blob(["right"]).stream()]) {
    const error = await assertRejects(() => alice.putBlob(site.space, content), ProtocolError);
    assertEquals(error.code, "hash");
  }
});
