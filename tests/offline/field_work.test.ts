import { assert, assertEquals, assertRejects } from "@std/assert";
import * as z from "zod";
import { blobTransfers } from "../../host/client/blob_transfers.ts";
import { directTransfers } from "../../host/testing/blobs.ts";
import { type BlobInfo, type DID, type Page, ValidationError, versioned } from "../../mod.ts";
import { attachments, collection, handler, pattern } from "../../runner/builder/mod.ts";
import { track } from "../support/observe.ts";
import { keptLaptop, values } from "./kept_laptop.ts";
import { allSaved, early } from "./laptop.ts";

const Site = pattern({ name: "site", state: z.object({}) }, () => {
  const files = attachments({ needs: "READ" });
  const photos = collection<number>("photos");
  return {
    photos,
    attach: handler((hash: string) => void photos.add(files.hold(hash)), { needs: "READ" }),
  };
});

const sizes = async (query: { get(): Promise<Page<number>> }) =>
  (await query.get()).items.map(({ value }) => value);

for (const isServed of [false, true]) {
  Deno.test(`a call that holds an unsent file shows, and the file can be read (served: ${isServed})`, async () => {
    await using world = await keptLaptop([Site], isServed);
    const { alice, bob, space } = world;
    const site = await alice.client.createPiece(space, Site, { id: "root" });
    const photos = bob.client.piece<typeof Site>(space).collections.photos.query();
    photos.subscribe(() => {});
    await world.idle();
    await bob.link.unplug();
    const { hash } = await early<BlobInfo>((onPending) =>
      bob.client.putBlob(space, "12345", { onPending })
    );
    track(bob.client.piece<typeof Site>(space).handlers.attach(hash));
    await world.idle();
    assertEquals(await sizes(photos), [5]);
    assertEquals(await (await bob.client.getBlob(space, hash))!.text(), "12345");

    await world.quit(bob);
    const next = await world.offline();
    const kept = next.client.piece<typeof Site>(space).collections.photos.query();
    assertEquals(await sizes(kept), [5]);
    assertEquals(await (await next.client.getBlob(space, hash))!.text(), "12345");
    blobTransfers.set(next.client, directTransfers(world.server!, next.did));
    await next.link.plugIn();
    await allSaved(next);
    assertEquals(await sizes(site.collections.photos.query()), [5]);
    assertEquals((await alice.client.listBlobs(space)).items.map(({ held }) => !!held), [true]);
  });
}

for (const restarts of [false, true]) {
  Deno.test(`a space made offline shows as empty, and then with its writes (restart: ${restarts})`, async () => {
    await using world = await keptLaptop();
    let { bob } = world;
    await bob.link.unplug();
    const space = await early<DID>((onPending) => bob.client.createSpace({ onPending }));
    const count = () => bob.client.cell<number>(space, "count");
    assertEquals(await count().get(), undefined);
    track(count().update((n = 0) => n + 1));
    track(bob.client.collection(space, "todos").add("Pack"));
    if (restarts) {
      await world.quit(bob);
      bob = await world.offline();
    }
    const todos = bob.client.collection(space, "todos").query();
    await todos.get();
    assertEquals([values(todos), await count().get()], [["Pack"], 1]);
    await bob.link.plugIn();
    await bob.client.synced(space);
    assertEquals((await todos.get({ fresh: true })).incomplete, undefined);
    assertEquals([values(todos), await count().get({ fresh: true })], [["Pack"], 1]);
    assertEquals([bob.events, bob.client.failedWrites.state], [[], []]);
  });
}

const TaskV1 = z.object({ title: z.string(), text: z.string() });
const Task = versioned({
  version: 2,
  schema: z.object({ title: z.string(), body: z.string() }),
  migrate: { 2: ({ title, text }: z.infer<typeof TaskV1>) => ({ title, body: text }) },
});

Deno.test("a failed write that migrated its document keeps only what its writer changed", async () => {
  await using world = await keptLaptop();
  const { alice, bob, space } = world;
  await alice.client.cell(space, "task").set({ title: "Paint", text: "Alice's secret" });
  const task = bob.client.cell(space, "task", { schema: Task });
  await task.get();
  await bob.link.unplug();
  track(task.key("title").set("Sand"));
  await world.quit(bob);
  assert(world.laptop.text.includes("Alice's secret"));
  await alice.client.revokeSpaceAccess(space, bob.did);
  const next = await world.online();
  await world.clock.advance(1_000);
  assertEquals(next.client.failedWrites.state.map(({ input }) => input), [
    { kind: "set", space, id: "task", scope: "space", path: ["title"], value: "Sand" },
  ]);
  assert(!world.laptop.text.includes("Alice's secret"));
});

Deno.test("a write from before a migration is listed as failed by the time that nothing is pending", async () => {
  await using world = await keptLaptop();
  const { alice, bob, space } = world;
  await alice.client.cell(space, "task").set({ title: "Paint", text: "" });
  await bob.link.unplug();
  track(bob.client.cell(space, "task").key("text" as never).set("Twice" as never));
  await world.quit(bob);
  await alice.client.cell(space, "task", { schema: Task }).key("title").set("Sand");
  const { client, link } = await world.offline();
  const listed: number[] = [];
  client.device.subscribe(({ otherWrites }) => {
    if (otherWrites === 0) listed.push(client.failedWrites.state.length);
  });
  await link.plugIn();
  await world.clock.advance(1_000);
  assertEquals(listed, [1]);
  const [failed] = client.failedWrites.state;
  assertEquals([failed.error.code, failed.error.outcome], ["outdated", "rejected"]);
  assert(failed.error.message.startsWith("The write was made for an earlier schema version"));
  await assertRejects(() => client.dismissFailedWrite(failed as never), ValidationError, "id");
});
