import { assertRejects } from "@std/assert";
import { ClosedError, Identity, RuntimeClient } from "../../mod.ts";
import { sharedSite } from "../http/site.ts";
import { collectGarbage } from "../support/garbage.ts";
import { seedOf } from "../support/keys.ts";

Deno.test("signing out cuts off a download that has been through a garbage collection", async () => {
  await using site = await sharedSite();
  const identity = await Identity.fromSeed(seedOf("alice"));
  await using alice = await RuntimeClient.connect({ url: site.url, identity });
  const { hash } = await alice.putBlob(site.space, new Uint8Array(32 * 2 ** 20));
  const download = (await alice.getBlob(site.space, hash))!;
  await alice.putBlob(site.space, "a round trip, which ends the task that began the download");
  collectGarbage();
  await alice.signOut();
  await assertRejects(() => download.bytes(), ClosedError);
});
