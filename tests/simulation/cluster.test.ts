import { assert, assertEquals, assertMatch } from "@std/assert";
import type { ServeOptions } from "../../host/server/mod.ts";
import { directoryOf } from "../../protocol/access/directory.ts";
import type { DID } from "../../mod.ts";
import { MIN_FRAME_SIZE } from "../../protocol/errors/limits.ts";
import { slotOf } from "../../protocol/identity/slots.ts";
import { routerMessage } from "../../protocol/wire/router_connection.ts";
import { Router, type RouterOptions } from "../../storage/router/router.ts";
import { RouterConnectionEnd } from "../../storage/server/cluster/router_connection_end.ts";
import { announcementOf } from "../../storage/endpoint/announcement.ts";
import { probePattern } from "../support/probe.ts";
import { holdNext } from "../support/faulty_store.ts";
import { didOf, signerOf } from "../support/keys.ts";
import { shown, track } from "../support/observe.ts";
import { open, RawClient } from "../support/raw_client.ts";
import { ClusterWorld } from "./cluster_world.ts";

async function started(options?: ServeOptions) {
  const world = new ClusterWorld(options);
  await world.clock.advance(2_000);
  const alice = await world.join("alice");
  const space = await alice.client.createSpace();
  await alice.client.cell(space, "note").set("old");
  return Object.assign(world, { alice, space });
}

Deno.test("a router greets with the servers' timing.offline", async () => {
  await using world = await started({ timing: { offline: 30_000 } });
  assertEquals(world.alice.storage.client.greeting?.offline, 30_000);
});

for (const skew of [0, -3_600_000]) {
  Deno.test(`an owner that wakes past its lease answers no fresh read (clock off by ${skew})`, async () => {
    await using world = await started();
    const { machine, server } = world.ownerOf(world.space)!;
    world.nextTarget = machine.gated(server);
    const direct = (await world.join("alice")).client.cell(world.space, "note");
    direct.subscribe(() => {});
    assertEquals(await direct.get({ fresh: true }), "old");
    machine.suspend();
    const written = track(world.alice.client.cell(world.space, "note").set("new"));
    await world.clock.advance(5_000);
    assertEquals(written.status, "resolved");
    const read = track(direct.get({ fresh: true }));
    await world.idle();
    machine.clock.skew = skew;
    machine.resume();
    await world.idle();
    assert(read.value !== "old");
  });
}

Deno.test("a write that outlasts its deadline does not land after its space has moved", async () => {
  await using world = await started({ timing: { storeDeadline: 1_000 } });
  const { client } = world.alice;
  world.nodes.get("c")!.machine.kill();
  await world.clock.advance(5_000);
  // With a third server, the first hands over the last of its slots.
  const spare = world.nodes.get("a")!.server.membership!.claims.slice(-20).map(([slot]) => slot);
  let space: DID;
  do space = await client.createSpace(); while (!spare.includes(slotOf(space)));
  const release = holdNext(world.faults, "write");
  const first = track(client.cell(space, "note").set("first"));
  await world.clock.advance(2_000);
  world.start();
  await world.clock.advance(10_000);
  const second = track(client.cell(space, "note").set("second"));
  await world.clock.advance(1_000);
  release();
  await world.clock.advance(10_000);
  world.crash();
  world.start();
  await world.clock.advance(20_000);
  assertEquals([first.status, second.status], ["resolved", "resolved"]);
  assertEquals(await client.cell(space, "note").get({ fresh: true }), "second");
});

Deno.test("a server takes only a recent signature, made for the router that relays it", async () => {
  await using world = await started();
  const { router, machine } = world.routers[0];
  const attempt = async (named: string, skew = 0) => {
    machine.clock.skew = skew;
    world.nextTarget = {
      accept: (socket) => router.accept(socket, { kind: "client", router: didOf(named) }),
    };
    const client = await RawClient.as(world, "alice");
    await client.send(open("alice", world.space), { type: "watch", watches: [[1, 1, ":note"]] });
    const { received } = client.link;
    return received.find(({ value }) => value)?.value ??
      received.find(({ error }) => error)?.error.code;
  };
  assertEquals(await attempt("router 0"), "old");
  assertEquals(await attempt("router 1"), "challenge");
  assertEquals(await attempt("router 0", -1_000_000), "challenge");
});

Deno.test("a held session reopens as soon as its space has an owner, whatever its backoff", async () => {
  await using world = await started();
  const patient = await world.join("alice", { backoff: { initial: 1e9, max: 1e9 } });
  const note = patient.client.cell(world.space, "note");
  note.subscribe(() => {});
  await world.idle();
  world.ownerOf(world.space)!.machine.kill();
  world.alice.client.cell(world.space, "note").set("new");
  await world.clock.advance(2_000);
  assertEquals(shown(note), "old");
  await world.clock.advance(3_000);
  assertEquals([shown(note), patient.link.wires.length, patient.events], ["new", 1, []]);
});

Deno.test("a disabling is answered only once it holds on every server", async () => {
  await using world = await started({ serviceDids: [didOf("operator")] });
  const [{ client }, { alice }] = [await world.join("operator"), world];
  const spaces = await Promise.all(Array.from({ length: 9 }, () => alice.client.createSpace()));
  const write = () =>
    Promise.allSettled(spaces.map((space) => alice.client.cell(space, "n").set(1)));
  const fates = async () => new Set((await write()).map(({ status }) => status));
  assertEquals(await fates(), new Set(["fulfilled"]));
  const after = track(client.setDisabled(alice.did, true).then(fates));
  await world.clock.advance(5_000);
  assertEquals(after.value, new Set(["rejected"]));
});

Deno.test("a server that keeps enabling others still hears who was disabled elsewhere", async () => {
  await using world = await started({ serviceDids: [didOf("operator")] });
  const [{ client: busy }, { client: other }] = [
    await world.join("operator"),
    await world.join("operator"),
  ];
  const ownerFor = (did: DID) => world.ownerOf(directoryOf(did));
  const carol = [..."abcdef"].map(didOf).find((did) =>
    ownerFor(did) !== ownerFor(world.alice.did)
  )!;
  let space: DID;
  do space = await world.alice.client.createSpace(); while (
    world.ownerOf(space) !== ownerFor(carol)
  );
  world.latency = () => 20;
  let write: ReturnType<typeof track> | undefined;
  other.setDisabled(world.alice.did, true)
    .then(() => write = track(world.alice.client.cell(space, "n").set(1)));
  const enable = async () => {
    while (!write || write.status === "waiting") await busy.setDisabled(carol, false);
  };
  for (let i = 0; i < 16; i++) enable().catch(() => {});
  await world.clock.advance(5_000);
  world.latency = () => 0;
  assertEquals(write?.error?.code, "denied");
});

Deno.test("a server that is too busy to shut someone out gives up its spaces instead", async () => {
  for (const busy of ["a", "b", "c"]) {
    await using world = await started({ serviceDids: [didOf("operator")] });
    const [operator, bob, { alice }] = [
      await world.join("operator"),
      await world.join("bob"),
      world,
    ];
    let space: DID;
    do space = await alice.client.createSpace({ grants: { [bob.did]: "READ" } }); while (
      world.ownerOf(space) !== world.nodes.get(busy)
    );
    const count = alice.client.cell(space, "n");
    count.subscribe(() => {});
    await count.get();
    const release = holdNext(world.faults, "readHeads");
    bob.client.cell(space, "unread").subscribe(() => {});
    await world.clock.advance(10);
    const write = track(operator.client.setDisabled(alice.did, true).then(() => count.set(1)));
    await world.clock.advance(5_000);
    release();
    await world.clock.advance(10_000);
    assertEquals(write.error?.code, "denied");
  }
});

/** What a new router logs first of its link to a server. */
async function firstNews(world: ClusterWorld, options: Partial<RouterOptions>, says?: string) {
  const { server } = world.nodes.get("a")!;
  const news: unknown[] = [];
  const router = new Router({
    servers: ["a"],
    signer: signerOf("router 0"),
    clock: world.clock,
    log: ({ event, cause }) => news.push(cause ?? event),
    transportTo() {
      world.nextTarget = {
        accept: (socket) => (says && socket.send(says), new RouterConnectionEnd(server, socket)),
      };
      return world.newLink();
    },
    ...options,
  });
  await world.idle();
  router.close();
  return String(news[0]);
}

Deno.test("a server takes only a router that proves a trusted key, and is no more exposed than it", async () => {
  await using world = await started();
  assertEquals(await firstNews(world, {}), "server.reached");
  assertMatch(await firstNews(world, { signer: signerOf("stranger") }), /not among/);
  const forger = { ...signerOf("stranger"), did: didOf("router 0") };
  assertMatch(await firstNews(world, { signer: forger }), /signature is not valid/);
  assertMatch(await firstNews(world, { exposed: true }), /who may create spaces/);
});

Deno.test("a router takes only a server that proves the key which it was given", async () => {
  await using world = await started();
  const serverKey = didOf("server key");
  assertEquals(await firstNews(world, { serverKey }), "server.reached");
  assertMatch(await firstNews(world, { serverKey: didOf("stranger") }), /or is an impostor/);
  const { server } = world.nodes.get("a")!;
  const announcement = routerMessage("m", 0, JSON.stringify(announcementOf(server)));
  assertMatch(await firstNews(world, { serverKey }, announcement), /does not answer as/);
  Object.assign(server, { serverKey: { ...signerOf("stranger"), did: serverKey } });
  assertMatch(await firstNews(world, { serverKey }), /server's signature is not valid/);
});

for (const served of [false, true]) {
  Deno.test(`a server that hangs delays nothing in the spaces of others (served: ${served})`, async () => {
    await using world = new ClusterWorld({ timing: { ownership: 60_000 } });
    const Probe = probePattern({ compute: ({ state }) => state.key("n").get() });
    if (served) world.serve([Probe]);
    await world.clock.advance(120_000);
    const { client, link } = await world.join("alice");
    const hung = await client.createSpace();
    let healthy: DID;
    do healthy = await client.createSpace(); while (world.ownerOf(healthy) === world.ownerOf(hung));
    const [far, near] = [hung, healthy].map((space) => client.cell(space, "note"));
    for (const cell of [far, near]) await (cell.subscribe(() => {}), cell.set("old"));
    const output = served && (await client.createPiece(healthy, Probe)).outputs.value;
    if (output) await (output.subscribe(() => {}), output.get());
    await (await world.join("alice")).client.cell(healthy, "note").set("new");

    world.ownerOf(hung)!.machine.suspend();
    const waits = async () => {
      const all = [
        near.get({ fresh: true }),
        client.synced(healthy),
        far.get({ fresh: true }),
        client.synced(),
      ].map(track);
      await world.clock.advance(1_000);
      return all.map(({ status }) => status);
    };
    assertEquals(await waits(), ["resolved", "resolved", "waiting", "waiting"]);
    link.wire.drop();
    await world.idle();
    assertEquals(await waits(), ["resolved", "resolved", "waiting", "waiting"]);
    world.ownerOf(hung)!.machine.resume();
    assertEquals([await waits(), shown(near)], [Array(4).fill("resolved"), "new"]);
  });
}

Deno.test("a router drops a peer that is not a server, and lives", async () => {
  await using world = await started();
  for (const says of ["[]", routerMessage("m", 0, "{"), routerMessage("m", 0, "null")]) {
    assertMatch(await firstNews(world, {}, says), /does not answer as a Postern server/);
  }
});

Deno.test("a frame of requests that is as large as a server allows passes through a router", async () => {
  await using world = await started({ limits: { frameSize: MIN_FRAME_SIZE } });
  const client = await RawClient.as(world, "alice");
  const principal = didOf("alice");
  const request = {
    type: "space.create",
    principal,
    space: principal,
    list: { [principal]: "OWNER" },
  };
  const count = Math.floor((MIN_FRAME_SIZE - 1) / (JSON.stringify(request).length + 1));
  const answers = await client.send(...Array(count).fill(request));
  assertEquals(answers.map(({ type, error }) => error ?? type), Array(count).fill("space/created"));
});

Deno.test("the loss of a server does not end an open that was already on its way to the next", async () => {
  await using world = await started();
  const { client, link } = await world.join("bob");
  const note = client.cell(world.space, "note");
  note.subscribe(() => {});
  await world.idle();
  link.clearRecord();
  link.tamperUp = () => [];
  track(client.retrySpaceAccess(world.space));
  await world.idle();
  world.ownerOf(world.space)!.machine.kill();
  await world.clock.advance(5_000);
  // With two opens under way, the first one's denial would be taken for the second's.
  assertEquals(link.count("session.open"), 1);
  assertEquals(link.count("session/refused"), 1);
});
