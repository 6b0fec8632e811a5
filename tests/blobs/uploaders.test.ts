import { assert, assertEquals } from "@std/assert";
import type { PosternError } from "../../mod.ts";
import { Blobs } from "../../storage/server/blobs/blobs.ts";
import { didOf } from "../support/keys.ts";
import { sharedSite } from "../http/site.ts";

const codeOf = (call: Promise<unknown>) =>
  call.then(() => "done", (error: PosternError) => error.code);

/** Alice's space, where anyone may read and upload. A file is 40,000 bytes of `fill`. */
async function openSite() {
  const limits = { readerBlobBytes: 60_000, spaceBytes: 200_000 };
  const site = await sharedSite("READ", { limits });
  const { space, server: { parts: { tasks, context } } } = site;
  await site.alice.write(`${site.base}/access/*`, { level: "READ" });
  const blobs = new Blobs(tasks, context, () => Promise.resolve({ needs: "READ" }));
  const as = (name: string) => ({ space, principal: didOf(name) });
  return Object.assign(site, {
    put: (name: string, fill: number) =>
      blobs.put(as(name), ReadableStream.from([new Uint8Array(40_000).fill(fill)])),
    remove: (name: string, hash: string, force = false) => blobs.delete(as(name), hash, { force }),
    exists: async (hash: string) => !!await blobs.get(as("alice"), hash),
  });
}

Deno.test("readers' uploads are limited for each, leave a quarter of the space, and are refunded", async () => {
  await using site = await openSite();
  const { put, remove } = site;
  const { hash } = await put("bob", 1);
  assertEquals(await codeOf(put("bob", 2)), "readerBlobBytes");
  await put("alice", 3);
  await put("carol", 4);
  assertEquals(await codeOf(put("dave", 5)), "spaceBytes");
  await remove("bob", hash);
  await put("bob", 2);
  await put("alice", 5);
});

Deno.test("a reader pays for a writer's blob for as long as their own upload can keep it", async () => {
  await using site = await openSite();
  const { put, remove } = site;
  const { hash } = await put("alice", 1);
  await put("bob", 1);
  assertEquals(await codeOf(put("bob", 2)), "readerBlobBytes");
  await remove("bob", hash);
  await put("bob", 1);
  await remove("alice", hash);
  assertEquals(await codeOf(put("bob", 2)), "readerBlobBytes");
  await remove("bob", hash);
  await put("bob", 2);
});

Deno.test("an OWNER whose upload came too late to be recorded does not delete the others' by mistake", async () => {
  await using site = await openSite();
  const { put, remove, exists } = site;
  for (let i = 0; i < 16; i++) await put(`reader ${i}`, 1);
  const { hash } = await put("alice", 1);
  assertEquals(await codeOf(remove("alice", hash)), "uploader");
  for (let i = 0; i < 16; i++) await remove(`reader ${i}`, hash);
  assert(await exists(hash));
  await remove("alice", hash, true);
  assert(!await exists(hash));
});
