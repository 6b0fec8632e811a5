import { assert, assertEquals } from "@std/assert";
import { Identity, RuntimeClient } from "../../mod.ts";
import { sharedSite } from "../http/site.ts";
import { seedOf } from "../support/keys.ts";

/** More than one call of a collection searches for. */
const COUNT = 10_300;

Deno.test("a collection goes on past one call's blobs, and a bystander is served meanwhile", async () => {
  await using site = await sharedSite("WRITE");
  const { space, bob, server: { parts: { blobs } } } = site;
  const hashes: string[] = [];
  for (let i = 0; i < COUNT; i++) {
    const body = ReadableStream.from([new TextEncoder().encode(`${i}`)]);
    hashes.push((await blobs.put({ space, principal: bob.did }, body)).hash);
  }
  const named = hashes.sort().filter((_, i) => i % 1_000 === 0 || i === COUNT - 1);
  await bob.write(site.note, named);

  const identity = await Identity.fromSeed(seedOf("alice"));
  await using alice = await RuntimeClient.connect({ url: site.url, identity });
  let isDone = false;
  const collection = alice.collectBlobs(space, { all: true, grace: 0 }).finally(() =>
    isDone = true
  );
  const seen = new Set<number>();
  for (let i = 0; !isDone && i < 100_000; i++) {
    await bob.write(`${site.base}/documents/count`, i);
    seen.add(site.rows("blobs"));
  }
  assertEquals((await collection).collected.length, COUNT - named.length);
  assertEquals((await alice.listBlobs(space)).items.map(({ hash }) => hash), named);
  assert(seen.size > 10, `The bystander wrote at only ${seen.size} points of the collection`);
});
