import { assertEquals } from "@std/assert";
import type { BlobInfo, CollectedBlobs, ListedBlob } from "../../protocol/blobs/listing.ts";
import type { Collector } from "../../storage/server/blobs/collector.ts";
import { HashSearch } from "../../storage/server/blobs/hash_search.ts";
import { type Caller, outcome, sharedSite } from "../http/site.ts";

type Site = Awaited<ReturnType<typeof sharedSite>>;

const upload = async ({ base }: Site, caller: Caller, body: string): Promise<BlobInfo> =>
  await (await caller.fetch(`${base}/blobs`, { method: "POST", body })).json();
const collect = async ({ base, alice }: Site, options: object): Promise<CollectedBlobs> =>
  await (await alice.send("POST", `${base}/blobs/collect`, options)).json();

Deno.test("a collection keeps what is recent, and what any document names", async () => {
  await using site = await sharedSite("WRITE");
  const { alice, bob, base } = site;
  const [inText, inId, inPrivate, inLarge, unused] = await Promise.all(
    [..."abcde"].map((text) => upload(site, bob, text)),
  );
  await alice.write(site.note, `%2F${inText.hash.toUpperCase()}`);
  await alice.write(`${base}/documents/${inId.hash}`, true);
  await bob.write(`${site.note}?scope=user`, inPrivate.hash);
  await alice.write(`${base}/documents/large`, "x".repeat(2 ** 18 - 30) + inLarge.hash);
  assertEquals(await collect(site, { all: true }), { collected: [], spared: [] });
  assertEquals(await collect(site, { grace: 0 }), { collected: [], spared: [unused] });
  for (const [dryRun, left] of [[true, 5], [false, 4]]) {
    assertEquals((await collect(site, { grace: 0, all: true, dryRun })).collected, [unused]);
    assertEquals([site.rows("blobs"), site.rows("chunks")], [left, left]);
  }
  assertEquals(await outcome(bob.send("POST", `${base}/blobs/collect`, {})), "403 level");
  assertEquals(
    await outcome(alice.send("POST", `${base}/blobs/collect`, { dry: 1 })),
    "400 option",
  );
});

Deno.test("a commit that names a hash behind the scan saves its blob", async () => {
  await using site = await sharedSite();
  const { alice, space, server: { parts: { blobs, tasks } } } = site;
  const saved = await upload(site, alice, "saved");
  const row = blobs.calls.find(({ kind }) => kind === "collectBlobs")!;
  const run = async (afterStep: (step: number) => unknown) => {
    let steps = 0;
    const runStep: Parameters<Collector["collect"]>[1]["runStep"] = async (step) => {
      const result = await tasks.inSpace({ space, principal: alice.did, needs: "OWNER" }, step);
      await afterStep(++steps);
      return result;
    };
    const request = { all: true, grace: 0, dryRun: true };
    const caller = { principal: alice.did, runStep: runStep as never };
    return { ...await row.handle(request, caller) as CollectedBlobs, steps };
  };
  const { collected, steps } = await run(() => {});
  assertEquals(collected, [saved]);
  const late = await run((step) => step === steps - 1 && alice.write(site.note, saved.hash));
  assertEquals(late.collected, []);
});

Deno.test("an OWNER lists blobs in pages", async () => {
  await using site = await sharedSite("WRITE");
  const { alice, bob, base } = site;
  const stored = await Promise.all([..."abc"].map((text) => upload(site, bob, text)));
  type Page = { items: ListedBlob[]; next?: string };
  const first = await alice.read(`${base}/blobs?limit=2`) as Page;
  const last = await alice.read(`${base}/blobs?limit=1&after=${first.next}`) as Page;
  const rest = { uploader: bob.did, uploadedAt: site.clock.now(), held: false };
  assertEquals([[...first.items, ...last.items], last.next], [
    stored.sort((a, b) => a.hash < b.hash ? -1 : 1).map((blob) => ({ ...blob, ...rest })),
    undefined,
  ]);
  assertEquals(await outcome(bob.fetch(`${base}/blobs`)), "403 level");
});

Deno.test("a blob with no recorded uploader is deleted only by an OWNER", async () => {
  await using site = await sharedSite("WRITE");
  const { alice, bob, base, space } = site;
  const { hash } = await upload({ ...site, base: `/api/spaces/${bob.did}` }, bob, "");
  const blobs = [{ space, key: hash, blob: { upload: "old", size: 0 } }];
  await site.server.parts.tasks.add(({ store }) =>
    store.write({ documents: [], watermarks: [], spaces: [], blobs })
  );
  const path = `${base}/blobs/${hash}`;
  assertEquals(await outcome(bob.send("DELETE", path)), "403 uploader");
  await upload(site, bob, "");
  await bob.write(path);
  assertEquals(await outcome(bob.fetch(path)), "200");
  await alice.write(path);
  assertEquals(await outcome(bob.fetch(path)), "404 absent");
});

Deno.test("a hash is found at any place in a long run of hex digits", () => {
  const hash = "0123456789abcdef".repeat(4);
  for (const before of [0, 1, 4032, 4033, 4095, 9000]) {
    const search = new HashSearch();
    search.add(hash);
    search.read("f".repeat(before) + hash.slice(0, -1));
    assertEquals(search.unnamed.size, 1);
    search.read("f".repeat(before) + hash);
    assertEquals(search.unnamed.size, 0);
  }
});
