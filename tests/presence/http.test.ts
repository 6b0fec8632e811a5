import { assertEquals } from "@std/assert";
import { Identity, RuntimeClient } from "../../mod.ts";
import { ChannelTransport, workerOver } from "../../host/testing/in_process.ts";
import { eventsOf } from "../http/events.ts";
import { outcome, sharedSite } from "../http/site.ts";

/** A client of `site` that may read its space. */
async function member(site: Awaited<ReturnType<typeof sharedSite>>): Promise<RuntimeClient> {
  const worker = workerOver(new ChannelTransport(site.server));
  const identity = await Identity.generate();
  await site.alice.write(`${site.base}/access/${identity.did}`, { level: "READ" });
  return await RuntimeClient.connect({ url: "ws://test", identity, worker });
}

Deno.test("presence is read and followed over HTTP, until a revoke", async () => {
  await using site = await sharedSite();
  const { alice, bob, base } = site;
  await using client = await member(site);
  await using events = await eventsOf(bob.fetch(`${base}/presence/events?name=lobby`));
  assertEquals(await events.take(1), [["peers", { peers: [] }]]);

  const room = client.presence(site.space, { name: "lobby" });
  room.set({ at: 1 });
  const [{ session }] = await room.get();
  const peers = (at: number) => [{ principal: client.principal, session, value: { at } }];
  assertEquals(await events.take(1), [["change", { removed: [], peers: peers(1) }]]);
  assertEquals(await bob.read(`${base}/presence?name=lobby`), { peers: peers(1) });
  assertEquals(await bob.read(`${base}/presence`), { peers: [] });
  room.set({ at: 2 });
  assertEquals(await events.take(1), [["change", { removed: [], peers: peers(2) }]]);
  room.clear();
  assertEquals(await events.take(1), [["change", { removed: [session], peers: [] }]]);

  assertEquals(
    await outcome(bob.fetch(`${base}/presence?name=${"x".repeat(2_000)}`)),
    "413 idLength",
  );
  await alice.write(site.bobsEntry);
  assertEquals((await events.take()).map(([type]) => type), ["denied"]);
  assertEquals(await outcome(bob.fetch(`${base}/presence?name=lobby`)), "403 denied");
});

Deno.test("a stream's copy of its room counts as memory for queries", async () => {
  await using site = await sharedSite("READ", { limits: { queryMemory: 60_000 } });
  await using client = await member(site);
  const follow = () => eventsOf(site.bob.fetch(`${site.base}/presence/events`));
  await using stack = new AsyncDisposableStack();
  const streams = [];
  for (let i = 0; i < 5; i++) streams.push(stack.use(await follow()));
  client.presence(site.space).set("x".repeat(4_000));
  const last = await Promise.any(streams.map(async (events) => (await events.take()).at(-1)!));
  assertEquals([last[0], (last[1] as { code: string }).code], ["failed", "queryMemory"]);
});
