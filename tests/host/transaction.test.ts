import { assert, assertEquals, assertLess, assertRejects } from "@std/assert";
import { ValidationError } from "../../mod.ts";
import { record, shown, track } from "../support/observe.ts";
import { RawClient } from "../support/raw_client.ts";
import { World } from "../support/world.ts";

Deno.test("a transaction waits for what it reads, sees its own writes, and lands whole", async () => {
  await using world = await World.shared("WRITE");
  const { alice, bob, space } = world;
  await alice.client.cell(space, "from").set(10);
  const [from, to] = ["from", "to"].map((id) => alice.client.cell(space, id));
  await to.get();
  const pairs: unknown[] = [];
  from.subscribe(() => pairs.push([shown(from), shown(to)]));
  const seen: unknown[] = [];
  const result = await bob.client.transact(space, (tx) => {
    tx.cell("from").increment(-3);
    seen.push(tx.cell("from").get());
    tx.cell("to").set(3);
    return tx.cell("to").get();
  });
  await world.idle();
  assertEquals([result, seen, pairs], [3, [7], [[10, "absent"], [7, 3]]]);
});

Deno.test("a transaction that throws, or that has one bad write, changes nothing", async () => {
  await using world = await World.shared();
  const { alice: { client }, space } = world;
  const write = (then: (tx: Parameters<Parameters<typeof client.transact>[1]>[0]) => unknown) =>
    client.transact(space, (tx) => (tx.cell("other").set(1), then(tx)));
  await assertRejects(() => write(() => BigInt("x")), SyntaxError);
  await assertRejects(
    () => write((tx) => tx.cell("note").push(1)),
    ValidationError,
    "not an array",
  );
  await assertRejects(() => write(() => Promise.resolve()), ValidationError, "synchronous");
  await assertRejects(
    () => client.cell(space, "note").update(() => {}),
    ValidationError,
    "undefined",
  );
  assertEquals(await client.cell(space, "other").get({ fresh: true }), undefined);
});

Deno.test("updates stack on each other offline, and need no rerun when nobody interferes", async () => {
  await using world = await World.shared();
  const { alice: { client, link }, space } = world;
  const count = client.cell<number>(space, "count");
  await count.get();
  await link.unplug();
  let runs = 0;
  count.increment(5);
  const updates = [1, 2, 3].map(() => count.update((n) => (runs++, n! * 2)));
  assertEquals(shown(count), 40);
  await link.plugIn();
  assertEquals([await Promise.all(updates), runs], [[10, 20, 40], 3]);
});

Deno.test("an update runs again when another's write got in under its own pending one", async () => {
  await using world = await World.shared("WRITE");
  const { alice, bob, space } = world;
  const list = bob.client.cell<string[]>(space, "list");
  await list.get();
  bob.link.wire.up.hold();
  list.push("b");
  const update = list.update((items) => [...items!, `saw ${items!.length}`]);
  await alice.client.cell(space, "list").push("a");
  await bob.link.wire.up.release();
  assertEquals(await update, ["a", "b", "saw 2"]);
});

Deno.test("a transaction that read a write which then failed runs again without it", async () => {
  await using world = await World.shared();
  const { alice: { client }, space } = world;
  const count = client.cell<number>(space, "count");
  await count.set(1);
  const doomed = track(client.transact(space, (tx) => {
    tx.cell("count").set(100);
    tx.cell("note").push("not an array");
  }));
  count.increment();
  assertEquals([await count.update((n) => n! * 2), doomed.status], [4, "rejected"]);
});

Deno.test("fifty writers on one counter all get through, in a few runs each", async () => {
  await using world = await World.shared();
  const writers = [];
  for (let i = 0; i < 50; i++) {
    writers.push((await world.join("alice")).client.cell<number>(world.space, "n"));
  }
  let runs = 0;
  const results = await Promise.all(
    writers.flatMap((cell) => [1, 2].map(() => cell.update((n = 0) => (runs++, n + 1)))),
  );
  assertEquals(results.toSorted((a, b) => a - b), Array.from({ length: 100 }, (_, i) => i + 1));
  assertLess(runs, 400);
});

Deno.test("a distant writer gets through a stream of nearer writes", async () => {
  await using world = await World.shared("WRITE");
  const { alice, bob, space } = world;
  bob.link.wire.up.speed = 1;
  const update = track(
    bob.client.cell<{ mine?: true }>(space, "doc").update((doc) => ({ ...doc, mine: true })),
  );
  const stream = [];
  for (let i = 0; i < 300; i++) {
    stream.push(alice.client.cell(space, "doc").key("n").increment());
    await world.clock.advance(10);
  }
  assertEquals(update.status, "resolved");
  await Promise.all(stream);
  assertEquals(shown(bob.client.cell(space, "doc")), { n: 300, mine: true });
});

Deno.test("a turn that is never given back runs out, and holds up no revoke", async () => {
  await using world = await World.shared("WRITE");
  const { alice, bob, space } = world;
  const hog = await RawClient.inSpace(world, "bob", space);
  await hog.send({ type: "turn.take", session: 1 });
  await alice.client.revokeSpaceAccess(space, "did:example:someone");
  const write = track(alice.client.cell(space, "note").set("later"));
  await world.idle();
  assertEquals(write.status, "waiting");
  await world.clock.advance(2_000);
  assertEquals(write.status, "resolved");

  await alice.client.grantSpaceAccess(space, bob.did, "READ");
  await hog.send({ type: "turn.take", session: 1 });
  await alice.client.cell(space, "note").set("a reader holds nobody up");
});

Deno.test("a write stays behind an update that is still loading, and shows meanwhile", async () => {
  await using world = await World.shared("WRITE");
  const note = world.bob.client.cell<string>(world.space, "note");
  const update = note.update((text) => `${text}!`);
  const write = note.set("last");
  assertEquals(shown(note), "last");
  const states = record(note);
  await write;
  assertEquals([await update, await note.get({ fresh: true })], ["hello!", "last"]);
  assert(states.every((state) => shown({ state }) === "last"));
});

Deno.test("a grant stays behind an update that has to run again", async () => {
  await using world = await World.shared("none");
  const { alice, bob, space } = world;
  const laptop = await world.join("alice");
  const doc = alice.client.cell<{ secret?: string; n?: number }>(space, "doc");
  await doc.set({ secret: "classified" });
  record(bob.client.cell(space, "doc"));
  await alice.link.unplug();
  await laptop.client.cell(space, "doc").key("n").set(1);
  doc.update((value) => ({ n: value!.n ?? 0 }));
  alice.client.grantSpaceAccess(space, bob.did, "READ");
  doc.key("n").increment();
  assertEquals(shown(doc), { n: 1 });
  await alice.link.plugIn();
  assertEquals(shown(bob.client.cell(space, "doc")), { n: 2 });
  assert(!bob.link.receivedText.includes("classified"));
});

Deno.test("writes stay behind a transaction that revokes, through its load and its conflict", async () => {
  await using world = await World.shared();
  const { alice, bob, space } = world;
  const laptop = await world.join("alice");
  await Promise.all([
    bob.client.cell(space, "note").get(),
    alice.client.cell(space, "roster").get(),
  ]);
  await alice.link.unplug();
  await laptop.client.cell(space, "roster").set([bob.did]);
  alice.client.transact(space, (tx) => {
    tx.cell("roster").get();
    tx.revokeSpaceAccess(bob.did);
  });
  alice.client.cell(space, "note").update(() => "classified");
  alice.client.cell(space, "note").set("classified too");
  await alice.link.plugIn();
  assertEquals(await laptop.client.cell(space, "note").get(), "classified too");
  assert(bob.link.receivedText.includes("hello") && !bob.link.receivedText.includes("classified"));
});

Deno.test("transactions keep their order while their documents load side by side", async () => {
  await using world = await World.shared();
  const { alice: { client, link }, space } = world;
  link.clearRecord();
  await Promise.all(
    ["first", "second", "note"].map((id) =>
      client.transact(space, (tx) => tx.cell("order").push([id, tx.cell(id).get() ?? null]))
    ),
  );
  assertEquals(link.count("watch"), 1);
  assertEquals(await client.cell(space, "order").get(), [["first", null], ["second", null], [
    "note",
    "hello",
  ]]);
});

Deno.test("cells that a transaction makes before reading them load together", async () => {
  await using world = await World.shared();
  let runs = 0;
  await world.alice.client.transact(world.space, (tx) => {
    runs++;
    Array.from({ length: 3_000 }, (_, i) => tx.cell(`${i}`)).map((cell) => cell.get());
  });
  assertEquals(runs, 2);
});

Deno.test("a function that throws on a stale value runs again on the current one", async () => {
  await using world = await World.shared("WRITE");
  const { alice, bob, space } = world;
  const balance = bob.client.cell<number>(space, "balance");
  const withdraw = () =>
    balance.update((n = 0) => {
      if (n < 60) throw new RangeError("insufficient");
      return n - 60;
    });
  await balance.get();
  bob.link.wire.down.hold();
  await alice.client.cell(space, "balance").set(100);
  const first = withdraw();
  await bob.link.wire.down.release();
  assertEquals(await first, 40);
  await assertRejects(withdraw, RangeError);
});
