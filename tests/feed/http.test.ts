import { assert, assertEquals } from "@std/assert";
import { request } from "node:http";
import type { Change } from "../../mod.ts";
import { SIGNAL_INTERVAL } from "../../storage/server/feed/feed_signal.ts";
import { eventsOf } from "../http/events.ts";
import { outcome, sharedSite, until } from "../http/site.ts";
import { crowd } from "../organisations/company.ts";
import { didOf } from "../support/keys.ts";
import { turn } from "../support/manual_clock.ts";
import { countReads } from "./follower.ts";

Deno.test("a stream gives what exists and then what changes, and resumes from an event's id", async () => {
  await using site = await sharedSite("WRITE");
  const { alice, bob, space, base, note } = site;
  const path = `${base}/changes/events`;
  await using events = await eventsOf(alice.fetch(path));
  const [list, hello] = [await events.next(), await events.next()];
  assertEquals(hello!.data, { kind: "document", space, id: "note", value: "hello", by: alice.did });
  assertEquals(await events.take(1), [["caughtUp", null]]);
  await bob.write(note);
  const deletion = ["change", { kind: "document", space, id: "note", by: bob.did }];
  assertEquals(await events.take(2), [deletion, ["caughtUp", null]]);

  const { ticket } = await (await alice.send("POST", path)).json();
  const resumed = [
    alice.fetch(path, { headers: { "last-event-id": list!.id! } }),
    fetch(`${site.url}${path}?ticket=${ticket}&lastEventId=${hello!.id}`),
  ];
  for (const response of resumed) {
    await using again = await eventsOf(response);
    assertEquals(await again.take(2), [deletion, ["caughtUp", null]]);
  }
});

Deno.test("a stream that can't start says why with its status", async () => {
  await using site = await sharedSite("WRITE");
  await using other = await sharedSite();
  const { alice, bob, base } = site;
  const path = `${base}/changes/events`;
  await using foreign = await eventsOf(other.alice.fetch(`${other.base}/changes/events`));
  const outcomes = [
    bob.fetch(path),
    (await site.signIn("carol")).fetch(path),
    alice.fetch("/api/changes/events"),
    alice.fetch(`${path}?lastEventId=7`),
    alice.fetch(`${path}?collection=a%2Fb`),
    alice.fetch(`${path}?lastEventId=${(await foreign.next())!.id}`),
  ].map(outcome);
  assertEquals(await Promise.all(outcomes), [
    "403 level",
    "403 denied",
    "403 service",
    "400 cursor",
    "400 id",
    "410 reset",
  ]);
  await until(() => site.server.stats.connections === 0);
});

for (const [level, code] of [[undefined, "denied"], [{ level: "WRITE" }, "level"]] as const) {
  Deno.test(`losing OWNER ends a stream with the code "${code}", and nothing later`, async () => {
    await using site = await sharedSite("OWNER");
    const { alice, bob, base, note, bobsEntry } = site;
    await using events = await eventsOf(bob.fetch(`${base}/changes/events`));
    await events.take(3);
    await alice.write(bobsEntry, level);
    await alice.write(note, "after");
    const rest = await events.take() as [string, { code: string }][];
    assertEquals(rest.map(([type, error]) => [type, error.code]), [["denied", code]]);
  });
}

Deno.test("a service streams one collection of the whole store", async () => {
  await using site = await sharedSite("none", { serviceDids: [didOf("service")] });
  const service = await site.signIn("service");
  await using events = await eventsOf(service.fetch("/api/changes/events?collection=tasks"));
  assertEquals((await events.take(2)).map(([type]) => type), ["change", "caughtUp"]);
  await site.alice.write(`${site.base}/collections/tasks/items/a`, 1);
  await site.clock.advance(SIGNAL_INTERVAL);
  const { space, alice: { did: by } } = site;
  assertEquals(await events.take(1), [
    ["change", { kind: "document", space, collection: "tasks", id: "a", value: 1, by }],
  ]);
});

Deno.test("a stream reads no further than its socket takes", async () => {
  await using site = await sharedSite();
  const { alice, base } = site;
  const pages = 20;
  const value = "x".repeat(1_400_000);
  for (let i = 0; i < pages; i++) await alice.write(`${base}/documents/${i}`, value);
  const reads = countReads(site);
  // `fetch` would read ahead by an amount of its own.
  const headers = { authorization: `Bearer ${alice.token}` };
  const outgoing = request(`${site.url}${base}/changes/events`, { headers, agent: false }).end();
  const response = await new Promise<AsyncIterable<Uint8Array>>((resolve) => {
    outgoing.once("response", resolve);
  });
  for (let quiet = 0, last = 0; quiet < 2_000; quiet = last === reads.count ? quiet + 1 : 0) {
    last = reads.count;
    await turn();
  }
  assert(reads.count < pages, `${reads.count} pages were read for a reader that took none`);
  for await (const chunk of response) if (`${chunk}`.includes("caughtUp")) break;
  assert(reads.count >= pages);
  await until(() => site.server.stats.connections === 0);
});

Deno.test("each space of a large deletion has the service that asked for it", async () => {
  await using site = await sharedSite("READ", { serviceDids: [didOf("service")] });
  const { alice, space, base } = site;
  const create = async (parent: string, grants = {}) =>
    (await (await alice.send("POST", "/api/spaces", { parent, grants })).json()).space;
  const top = await create(space);
  for (let i = 0; i < 2; i++) await create(top, crowd(300));
  await using events = await eventsOf(alice.fetch(`${base}/changes/events`));
  const service = await site.signIn("service");
  await service.send("DELETE", `/api/spaces/${top}`, undefined, { "postern-act-for": alice.did });
  await site.clock.advance(1_000);
  const authors = [];
  while (authors.length < 3) {
    const data = (await events.next())!.data as Change | null;
    if (data?.kind === "spaceDeleted") authors.push([data.by, data.via]);
    else if (data === null) await site.clock.advance(SIGNAL_INTERVAL);
  }
  assertEquals(authors, Array(3).fill([alice.did, service.did]));
});
