import { assert, assertEquals, assertRejects } from "@std/assert";
import * as z from "zod";
import { blobTransfers } from "../../host/client/blob_transfers.ts";
import { directTransfers } from "../../host/testing/blobs.ts";
import { type BlobInfo, ConnectionError, type DID } from "../../mod.ts";
import { attachments, handler, pattern } from "../../runner/builder/mod.ts";
import { track } from "../support/observe.ts";
import type { Person, World } from "../support/world.ts";
import { allSaved, early, laptop } from "./laptop.ts";

const failures = ({ client }: Person) =>
  client.failedWrites.state.map(({ error, input }) => [input.kind, error.code]);

/** A world has no HTTP. `before` runs ahead of each upload. */
function withUploads(world: World, person: Person, before = (): unknown => undefined): Person {
  const direct = directTransfers(world.server!, person.did);
  blobTransfers.set(person.client, {
    ...direct,
    put: async (...args) => (await before(), direct.put(...args)),
  });
  return person;
}

for (const restarts of [false, true]) {
  Deno.test(`spaces made offline get the writes that were made in them (restart: ${restarts})`, async () => {
    await using world = await laptop();
    let { alice, bob } = world;
    await bob.link.unplug();
    const grants = { [alice.did]: "READ" } as const;
    const create = (parent: DID) =>
      early<DID>((onPending) => bob.client.createSpace({ grants, parent, onPending }));
    const child = await create(await create(bob.did));
    bob.client.cell<number>(child, "count").increment(1);
    await bob.client.persisted();
    assertEquals(bob.client.device.state.pendingRequests, 2);
    if (restarts) {
      await world.kill(bob);
      bob = await world.openOffline();
      assertEquals(bob.client.device.state.otherWrites, 3);
    }
    await bob.link.plugIn();
    assertEquals(await alice.client.cell(child, "count").get(), 1);
    assertEquals([bob.events, failures(bob), world.outbox()], [[], [], []]);
    assertEquals(bob.client.device.state.pendingRequests, 0);
  });
}

for (const isChild of [false, true]) {
  Deno.test(`an adopted creation does not bring back a deleted space (child: ${isChild})`, async () => {
    await using world = await laptop();
    const { alice, bob } = world;
    bob.link.wire.down.hold();
    const options = {
      grants: { [alice.did]: "OWNER" },
      parent: isChild ? world.space : undefined,
    } as const;
    const space = await early<DID>((onPending) =>
      bob.client.createSpace({ ...options, onPending })
    );
    await bob.client.persisted();
    await world.kill(bob);
    await alice.client.deleteSpace(space);
    await world.restart();
    assertEquals(world.outbox().length, 1);
    const next = await world.openTab();
    await world.clock.advance(1_000);
    assertEquals([await next.client.spaceAccess(space).get(), world.outbox()], ["none", []]);
  });
}

for (const ending of ["same tab", "restart", "refused tab", "withdrawn"]) {
  Deno.test(`an invite accepted offline goes ahead of the writes to its space (${ending})`, async () => {
    await using world = await laptop();
    let { alice, bob } = world;
    const space = await alice.client.createSpace();
    const { token } = await alice.client.createInvite(space, { level: "WRITE" });
    const secret = token.split("~")[1];
    const other = ending === "refused tab" ? await world.openTab() : undefined;
    other?.client.cell(space, "count").subscribe(() => {});
    await bob.link.unplug();
    await other?.link.unplug();
    track(bob.client.acceptInvite(token));
    bob.client.cell<number>(space, "count").increment(1);
    await bob.client.persisted();
    assert(world.laptop.text.includes(secret));
    if (ending === "withdrawn") await alice.client.withdrawInvite(space, token);
    if (ending !== "same tab") {
      await world.kill(bob);
      bob = other ?? await world.openOffline();
    }
    await bob.link.plugIn();
    await world.clock.advance(2_000);
    assertEquals(
      [await alice.client.cell(space, "count").get(), failures(bob), bob.events],
      ending === "withdrawn"
        ? [undefined, [["acceptInvite", "invite"], ["increment", "denied"]], ["lost"]]
        : [1, [], other ? ["lost", "restored"] : []],
    );
    assert(!world.laptop.text.includes(secret) && !JSON.stringify(world.log).includes(secret));
  });
}

const Inbox = pattern(
  { name: "inbox", state: z.object({ size: z.number().default(0) }) },
  (state) => {
    const files = attachments({ needs: "READ" });
    return {
      attach: handler((hash: string) => state.key("size").increment(files.hold(hash)), {
        needs: "READ",
      }),
    };
  },
);

for (const [isServed, restarts] of [[false, false], [false, true], [true, false], [true, true]]) {
  Deno.test(`a call that holds a blob comes after its upload (served: ${isServed}, restart: ${restarts})`, async () => {
    await using world = await laptop([Inbox], isServed);
    let { alice, bob, space } = world;
    await alice.client.createPiece(space, Inbox, { id: "inbox" });
    if (isServed) await alice.client.grantSpaceAccess(space, bob.did, "READ");
    await bob.link.unplug();
    const { hash } = await early<BlobInfo>((onPending) =>
      bob.client.putBlob(space, "12345", { piece: "inbox", onPending })
    );
    track(bob.client.piece<typeof Inbox>(space, "inbox").handlers.attach(hash));
    await bob.client.persisted();
    if (restarts) {
      await world.kill(bob);
      bob = await world.openOffline();
    }
    let attempts = 0;
    withUploads(world, bob, () => {
      if (++attempts === 1) throw new ConnectionError("Cut off", { code: "unreachable" });
    });
    await bob.link.plugIn();
    await settled(world, bob);
    assertEquals([await world.stored("inbox"), attempts, failures(bob)], [{ size: 5 }, 2, []]);
    assertEquals([...world.laptop.rows.keys()].filter((key) => key.startsWith("file/")), []);
  });
}

async function settled(world: World, person: Person): Promise<void> {
  await allSaved(person);
  await world.clock.advance(1_000);
}

Deno.test("an upload holds up no write that does not name it, and an abort takes it off the device", async () => {
  await using world = await laptop();
  const { bob, space } = world;
  withUploads(world, bob, () => new Promise(() => {}));
  const controller = new AbortController();
  const upload = bob.client.putBlob(space, "slow", { signal: controller.signal });
  await bob.client.persisted();
  await bob.client.cell(space, "note").set("not held up");
  await world.clock.advance(100);
  assertEquals(world.outbox().length, 1);
  controller.abort();
  await assertRejects(() => upload, DOMException);
  await world.clock.advance(100);
  assertEquals([...world.laptop.rows.keys()].filter((key) => /^(file|outbox)/.test(key)), []);
});

for (const restarts of [false, true]) {
  Deno.test(`a file for a space that was revoked is kept until it is dismissed (restart: ${restarts})`, async () => {
    await using world = await laptop();
    const { alice, bob, space } = world;
    await bob.link.unplug();
    track(bob.client.putBlob(space, new File(["my file"], "a.txt", { type: "text/plain" })));
    await bob.client.persisted();
    await alice.client.revokeSpaceAccess(space, bob.did);
    if (!restarts) await bob.link.plugIn();
    await world.kill(bob);
    const next = await world.openTab();
    await settled(world, next);
    assertEquals(failures(next), [["putBlob", "denied"]]);
    const [{ id, input }] = next.client.failedWrites.state;
    assert(input.kind === "putBlob");
    const file = await input.content() as File;
    assertEquals([await file.text(), file.name, file.type], ["my file", "a.txt", "text/plain"]);
    assert(world.laptop.rows.has(`file/${id}`));
    await next.client.dismissFailedWrite(id);
    assert(!world.laptop.rows.has(`file/${id}`));
  });
}

Deno.test("a creation that fails after a restart is kept with its grants", async () => {
  await using world = await laptop();
  const { alice, bob, space: parent } = world;
  await bob.link.unplug();
  const grants = { [alice.did]: "READ" } as const;
  const space = await early<DID>((onPending) =>
    bob.client.createSpace({ grants, parent, onPending })
  );
  await bob.client.close();
  await alice.client.revokeSpaceAccess(parent, bob.did);
  const next = await world.openTab();
  await world.clock.advance(1_000);
  assertEquals(next.client.failedWrites.state.map(({ input }) => input), [
    { kind: "createSpace", space, grants, parent },
  ]);
});

Deno.test("a client that keeps nothing calls onPending when the space or the blob is durable", async () => {
  await using world = await laptop();
  const { client } = withUploads(world, world.alice);
  const heard: unknown[] = [];
  const onPending = (value: unknown) => heard.push(value);
  const space = await client.createSpace({ onPending });
  const blob = await client.putBlob(space, "file", { onPending });
  assertEquals(heard, [space, blob]);
});

for (const kind of ["createSpace", "acceptInvite", "putBlob"]) {
  for (const scope of ["all spaces", "its space"]) {
    Deno.test(`synced() for ${scope} waits until a failed ${kind} of an earlier run is listed`, async () => {
      await using world = await laptop();
      let { alice, bob, space } = world;
      await bob.link.unplug();
      if (kind === "createSpace") {
        const parent = await alice.client.createSpace();
        space = await early<DID>((onPending) => bob.client.createSpace({ parent, onPending }));
      } else if (kind === "acceptInvite") {
        const { token } = await alice.client.createInvite(space, { level: "WRITE" });
        track(bob.client.acceptInvite(token));
        await alice.client.withdrawInvite(space, token);
      } else {
        await early((onPending) => bob.client.putBlob(space, "file", { onPending }));
        await alice.client.grantSpaceAccess(space, bob.did, "READ");
      }
      await bob.client.persisted();
      await world.kill(bob);
      const next = withUploads(world, await world.openOffline());
      world.laptop.latency = () => 20;
      const listed = (scope === "its space" ? next.client.synced(space) : next.client.synced())
        .catch(() => {}).then(() => failures(next).map(([kind]) => kind));
      await next.link.plugIn();
      await world.clock.advance(2_000);
      assertEquals(await listed, [kind]);
    });
  }
}

Deno.test("only synced() waits for an earlier run's upload", async () => {
  await using world = await laptop();
  const { bob, space } = world;
  await bob.link.unplug();
  await early((onPending) => bob.client.putBlob(space, "file", { onPending }));
  await bob.client.persisted();
  await world.kill(bob);
  const held = Promise.withResolvers<void>();
  const { client, link } = withUploads(world, await world.openOffline(), () => held.promise);
  await link.plugIn();
  const ended = new Set<string>();
  const calls = {
    fresh: client.cell(space, "note").get({ fresh: true }),
    blob: client.getBlob(space, "0".repeat(64)),
    synced: client.synced(space),
  };
  for (const [name, call] of Object.entries(calls)) call.then(() => ended.add(name));
  await world.clock.advance(2_000);
  assertEquals(ended, new Set(["fresh", "blob"]));
  held.resolve();
  await calls.synced;
});

for (const isServed of [false, true]) {
  Deno.test(`a failed call keeps its idempotency key (served: ${isServed})`, async () => {
    const Tally = pattern(
      { name: "tally", state: z.object({ n: z.number().default(0) }) },
      (state) => ({ add: handler((n: number) => state.key("n").increment(n)) }),
    );
    await using world = await laptop([Tally], isServed);
    const { alice, bob, space } = world;
    const { id } = await alice.client.createPiece(space, Tally);
    const { add } = bob.client.piece<typeof Tally>(space, id).handlers;
    await add(1);
    await bob.link.unplug();
    track(add(2, { idempotencyKey: "k" }));
    await bob.client.persisted();
    await world.kill(bob);
    await alice.client.revokeSpaceAccess(space, bob.did);
    const next = await world.openTab();
    await world.clock.advance(2_000);
    assertEquals(next.client.failedWrites.state.map(({ input }) => input), [
      { kind: "call", space, id, handler: "add", value: 2, idempotencyKey: "k" },
    ]);
  });
}
