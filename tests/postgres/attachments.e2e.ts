import { assertEquals } from "@std/assert";
import type { PosternError } from "../../mod.ts";
import type { Inbox } from "./patterns.ts";
import { join, postgresForFile, startSite } from "./support.ts";

const postgres = await postgresForFile();

Deno.test("a reader uploads through a router within their limits, and a release spares a named file", async () => {
  await using site = await startSite(postgres, 2, {
    patterns: import.meta.resolve("./patterns.ts"),
    limits: { readerBlobBytes: 4_000_000 },
  });
  await using alice = await join(site.url, "alice");
  await using bob = await join(site.url, "bob");
  const grants = { [bob.did]: "READ" } as const;
  const space = await site.spaceOn(site.servers[1], alice.client, { grants });
  const inbox = await alice.client.createPiece<typeof Inbox>(space, "inbox", { id: "inbox" });
  const put = (size: number, piece = "inbox") =>
    bob.client.putBlob(space, new Uint8Array(size), { piece });
  const refusal = (...args: Parameters<typeof put>) =>
    put(...args).catch((error: PosternError) => error.code);

  assertEquals([await refusal(1, "root"), await refusal(3_000_001)], ["level", "maxBytes"]);
  const [large, named] = [await put(2_500_000), await put(10)];
  assertEquals(await refusal(2_000_000), "readerBlobBytes");
  await alice.client.cell(space, "note").set(named.hash);
  for (const { hash, size } of [large, named]) {
    assertEquals(await bob.client.piece<typeof Inbox>(space, "inbox").handlers.attach(hash), size);
    await inbox.handlers.detach(hash);
  }
  assertEquals(await alice.client.getBlob(space, large.hash), undefined);
  assertEquals((await (await alice.client.getBlob(space, named.hash))!.bytes()).length, 10);
  const stray = await put(2_000_000);
  assertEquals((await alice.client.collectBlobs(space, { grace: 0 })).collected, [stray]);
});
