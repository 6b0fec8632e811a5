import { assertEquals } from "@std/assert";
import { Identity, RuntimeClient } from "../../mod.ts";
import { ChannelTransport, workerOver } from "../../host/testing/in_process.ts";
import { eventsOf } from "../http/events.ts";
import { outcome, sharedSite } from "../http/site.ts";

Deno.test("presence is read and followed over HTTP, until a revoke", async () => {
  await using site = await sharedSite();
  const { alice, bob, base } = site;
  const worker = workerOver(new ChannelTransport(site.server));
  await using client = await RuntimeClient.connect({
    url: "ws://test",
    identity: await Identity.generate(),
    worker,
  });
  await alice.write(`${base}/access/${client.principal}`, { level: "READ" });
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
