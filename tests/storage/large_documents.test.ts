import { assert, assertEquals, assertRejects } from "@std/assert";
import * as z from "zod";
import { LimitError } from "../../mod.ts";
import type { Json } from "../../protocol/json/json.ts";
import { CHUNK_SIZE, chunksOf, FrameReader } from "../../protocol/wire/framing.ts";
import { collection, handler, pattern } from "../../runner/builder/mod.ts";
import { PacedSender, Pacer } from "../../storage/endpoint/paced_sender.ts";
import { ManualClock } from "../support/manual_clock.ts";
import { RawClient } from "../support/raw_client.ts";
import { World } from "../support/world.ts";

/** About 1.3 MB of JSON, which is cheap for the clients to copy. */
const list = Array.from({ length: 1_300 }, (_, i) => `${i}`.padEnd(1_000, "é"));

/** Alice and Bob each write a space that they share, with a heap that may be small. */
async function twoWriters(heapShare?: number) {
  const world = await World.shared("WRITE");
  world.heapShare = heapShare;
  await world.restart();
  return world;
}

/** Runs `slow` and `quick` at once, and says in which order they ended. */
async function race(slow: Promise<unknown>, quick: () => Promise<unknown>): Promise<string[]> {
  const ended: string[] = [];
  await Promise.all([slow.then(() => ended.push("slow")), quick().then(() => ended.push("quick"))]);
  return ended;
}

Deno.test("a small write does not wait for another's large one, which its author's next write follows", async () => {
  await using world = await twoWriters();
  const { alice, bob, space } = world;
  const large = alice.client.cell(space, "large");
  const writes = Promise.all([large.set({ n: 0, list }), large.key("n").increment()]);
  assertEquals(await race(writes, () => bob.client.cell(space, "small").set(1)), ["quick", "slow"]);
  assertEquals(await bob.client.cell(space, "large").get(), { n: 1, list });
});

Deno.test("a cold read and a cold edit of a large document let others' writes go first", async () => {
  await using world = await World.shared("WRITE", { cacheBytes: 1 });
  const { alice, bob, space } = world;
  await alice.client.cell(space, "large").set({ n: 0, list });
  const small = () => bob.client.cell(space, "small").increment();
  await small();
  const edit = alice.client.cell(space, "large").key("n").increment();
  assertEquals(await race(edit, small), ["quick", "slow"]);
  const read = (await world.join("alice")).client.cell(space, "large").get();
  assertEquals(await race(read, small), ["quick", "slow"]);
  assertEquals(await read, { n: 1, list });
});

Deno.test("edits that come while a large document is being made ready for a reader all reach that reader", async () => {
  await using world = await twoWriters();
  const { alice, bob, space } = world;
  const large = alice.client.cell(space, "large");
  await large.set({ n: 0, list });
  await large.key("n").increment();
  const watched = bob.client.cell<{ n: number }>(space, "large");
  watched.subscribe(() => {});
  for (let i = 0; i < 5; i++) await large.key("n").increment();
  await bob.client.synced();
  assertEquals((await watched.get())!.n, 6);
});

Deno.test("a value that would not fit in the heap is a LimitError, and the connection goes on", async () => {
  await using world = await twoWriters(2 ** 20);
  const cell = world.alice.client.cell(world.space, "tiny");
  const refusal = async (write: Promise<void>) =>
    assertEquals((await assertRejects(() => write, LimitError)).code, "memory");
  await refusal(cell.set(Array(100_000).fill([])));
  const part = Array(12_000).fill([]);
  await cell.key("a").set(part);
  await refusal(cell.key("b").set(part));
  await cell.key("a").delete();
  assertEquals(await world.bob.client.cell(world.space, "tiny").get(), {});
});

Deno.test("a commit whose paths would make too many objects is stopped, and changes nothing", async () => {
  await using world = await twoWriters(100_000);
  const raw = await RawClient.inSpace(world, "alice", world.space);
  const patch = [["set", Array(100).fill("a"), 0]];
  const writes = Array.from({ length: 20 }, (_, i) => [`:${i}`, patch]);
  const [refused] = await raw.send(raw.commit("", null, { writes }));
  assertEquals(refused.error?.code, "memory");
  assertEquals(await world.bob.client.cell(world.space, "0").get(), undefined);
  const [verdict] = await raw.send(raw.commit("", null, { writes: writes.slice(0, 2) }));
  assertEquals(verdict.type, "commit/applied");
});

Deno.test("a long frame whose commit has to wait keeps no more memory from others than it takes", async () => {
  await using world = await twoWriters(8 * 2 ** 20);
  const { alice, bob, space } = world;
  const elsewhere = await bob.client.createSpace();
  await alice.client.synced(space);
  const holder = await RawClient.inSpace(world, "alice", space);
  await holder.send({ type: "turn.take", session: 1 });
  const done: string[] = [];
  const write = ({ client }: typeof bob, to: typeof space) =>
    client.cell(to, "large").set(list.slice(0, 300)).then(() => done.push(to));
  const parked = write(alice, space);
  await world.idle();
  const free = write(bob, elsewhere);
  await world.idle();
  const duringTurn = [...done];
  await holder.send({ type: "turn.release", session: 1 });
  await Promise.all([parked, free]);
  assertEquals(duringTurn, [elsewhere]);
});

Deno.test("a catalog that a commit needs for each of its items counts once against the heap", async () => {
  await using world = await twoWriters(2 * 2 ** 20);
  const add = async (length: number) => {
    const raw = await RawClient.inSpace(world, "alice", world.space);
    const writes = Array.from({ length }, (_, i) => [`:item:items/${i}`, [["set", [], i]]]);
    const [{ type, error }] = await raw.send(
      raw.commit("", null, { writes, n: length, settled: length - 1 }),
    );
    return error?.code ?? type;
  };
  await add(260);
  const items = world.bob.client.collection(world.space, "items");
  for (const field of "abcd") await items.query({ orderBy: field.repeat(200), limit: 1 }).get();
  // Bob's queries would load the catalog again.
  await world.bob.link.unplug();
  await world.restart();
  assertEquals(await add(800), "commit/applied");
});

Deno.test("a served handler whose effects would not fit in the heap fails, and the next one runs", async () => {
  const Heavy = pattern({ name: "heavy", state: z.object({}) }, () => {
    const parts = collection<{ n: number; list: Json }>("parts", { of: "space" });
    return { bump: handler((id: string) => parts.cell(id).key("n").increment()) };
  });
  await using world = new World();
  world.serve([Heavy]);
  const { client } = await world.join("alice");
  const { space, handlers } = await client.createPiece(await client.createSpace(), Heavy);
  await client.collection(space, "parts").cell("large").set({ n: 0, list: list.slice(0, 300) });
  await client.collection(space, "parts").cell("small").set({ n: 0 });
  world.heapShare = 100_000;
  await world.restart();
  const outcomes: string[] = [];
  for (const id of ["large", "small"]) {
    handlers.bump(id).then(() => "done", ({ code }) => code).then((code) => outcomes.push(code));
  }
  await world.clock.advance(5_000);
  assertEquals(outcomes, ["memory", "done"]);
});

Deno.test("the cache charges tiny values at their heap, and not at their JSON", async () => {
  await using world = await twoWriters();
  const before = world.server!.stats.cacheBytes;
  await world.alice.client.cell(world.space, "tiny").set(Array(10_000).fill({}));
  assert(world.server!.stats.cacheBytes - before >= 10_000 * 56);
});

Deno.test("a flood on several connections leaves another principal's commit in the first batch", async () => {
  await using world = await twoWriters();
  const flooders = [];
  for (let i = 0; i < 3; i++) flooders.push((await world.join("alice")).client);
  for (const client of flooders) await client.synced(world.space);
  const bob = await RawClient.inSpace(world, "bob", world.space);
  const batches: string[][] = [];
  const { store } = world.server!.context;
  const write = store.write;
  const held = Promise.withResolvers<void>();
  store.write = async (changes) => {
    batches.push(changes.documents.map(({ key }) => key));
    await held.promise;
    await write(changes);
  };
  const writes = [flooders[0].cell(world.space, "first").set(0)];
  await world.idle();
  flooders.forEach((client, c) => {
    for (let i = 0; i < 400; i++) writes.push(client.cell(world.space, `${c}.${i}`).set(i));
  });
  await world.idle();
  await bob.send(bob.commit(":bystander", 1));
  held.resolve();
  await Promise.all(writes);
  assertEquals(batches.map((keys) => keys.length), [1, 65, ...Array(17).fill(64), 48]);
  assert(batches[1].includes(":bystander"));
});

Deno.test("long frames go out a slice at a time, by turns, and ahead of what follows them", async () => {
  const clock = new ManualClock();
  const pacer = new Pacer((job) => clock.after(1, job));
  const parts = ["[", "😀".repeat(4 * CHUNK_SIZE), "]"];
  const sockets = [0, 1].map(() => {
    const chunks: string[] = [];
    const sender = new PacedSender(pacer, (chunk) => chunks.push(chunk));
    sender.sendLong(chunksOf(parts), parts.join("").length);
    sender.send("[1]");
    return { chunks, sender };
  });
  await clock.advance(1);
  assertEquals(sockets.map(({ chunks }) => chunks.length), [2, 2]);
  await clock.advance(10);
  for (const { chunks, sender } of sockets) {
    const reader = new FrameReader();
    assert(chunks.every((chunk) => chunk.isWellFormed()));
    assertEquals(chunks.flatMap((chunk) => reader.add(chunk) ?? []), [parts.join(""), "[1]"]);
    assertEquals(sender.backlog, 0);
  }
});
