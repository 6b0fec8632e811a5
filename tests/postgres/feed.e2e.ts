import { assertEquals, assertRejects } from "@std/assert";
import { AuthorizationError, type Change } from "../../mod.ts";
import { brief, untilCaughtUp } from "../feed/follower.ts";
import { eventsOf } from "../http/events.ts";
import { didOf } from "../support/keys.ts";
import { join, postgresForFile, signIn, soon, startSite } from "./support.ts";

const postgres = await postgresForFile();

async function nextDocument(feed: AsyncIterator<Change, void>): Promise<string> {
  for (;;) {
    const change = (await soon(feed.next())).value!;
    if (change.kind === "document") return brief(change);
  }
}

Deno.test("a feed through a router outlasts its server, and ends at a lowering", async () => {
  await using site = await startSite(postgres, 2);
  await using alice = await join(site.url, "alice");
  await using bob = await join(site.url, "bob");
  const org = await site.spaceOn(site.servers[1], alice.client, { grants: { [bob.did]: "OWNER" } });
  const team = await alice.client.createSpace({ parent: org });
  const feed = bob.client.changes(org);
  assertEquals((await soon(untilCaughtUp(feed))).length, 3);
  await alice.client.cell(team, "a").set(1);
  assertEquals(await nextDocument(feed), "a=1");

  const waiting = nextDocument(feed);
  await soon(bob.client.synced());
  await site.servers[1].close();
  await soon(alice.client.cell(team, "b").set(2));
  assertEquals(await waiting, "b=2");

  await alice.client.grantSpaceAccess(org, bob.did, "READ");
  await alice.client.cell(team, "c").set(3);
  await assertRejects(() => nextDocument(feed), AuthorizationError);
});

Deno.test("a service hears of every server's commits, on a socket and over HTTP", async () => {
  await using site = await startSite(postgres, 2, { serviceDids: [didOf("service")] });
  await using alice = await join(site.url, "alice");
  await using service = await join(site.url, "service");
  const spaces = [];
  for (const server of site.servers) spaces.push(await site.spaceOn(server, alice.client));
  const feed = service.client.allChanges({ collection: "tasks" });
  await soon(untilCaughtUp(feed));
  const caller = await signIn(site.url, "service");
  await using events = await eventsOf(caller.fetch("/api/changes/events?collection=tasks"));
  for (const [i, space] of spaces.entries()) {
    await alice.client.collection(space, "tasks").cell("t").set(i);
    assertEquals(await nextDocument(feed), `tasks/t=${i}`);
    let change: Change | null;
    do change = (await soon(events.next()))!.data as Change | null; while (
      change?.kind !== "document"
    );
    assertEquals([change.space, change.value], [space, i]);
  }
  await feed.return();
});
