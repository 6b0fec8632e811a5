import { assert, assertEquals, assertInstanceOf } from "@std/assert";
import { stub } from "@std/testing/mock";
import { PosternError } from "../../mod.ts";
import { seededRandom } from "../support/manual_clock.ts";
import { pick, spoil } from "../support/mutate.ts";
import { record, shown } from "../support/observe.ts";
import { open, RawClient } from "../support/raw_client.ts";
import { World } from "../support/world.ts";

const ROUNDS = Number(Deno.env.get("FUZZ_ROUNDS") ?? 1500);

Deno.test("malformed and misordered requests get typed errors and change nothing", async () => {
  await using world = await World.shared("READ");
  const { alice, bob, space } = world;
  const note = record(alice.client.cell(space, "note"));
  const random = seededRandom(1);
  const causes = new Set<string>();
  world.faults.onDurable = ({ documents }) =>
    assertEquals(documents.filter((d) => d.space === space), []);
  for (let round = 0; round < ROUNDS; round++) {
    const raw = await RawClient.greeted(world);
    const auth = await raw.auth("bob");
    const opening = open("bob", space, { id: `fuzz${round}` });
    if (random() < 0.9) await raw.send(auth, opening);
    const requests = [
      auth,
      opening,
      open("alice", space),
      { type: "hello", flags: { dataModel: 1 } },
      { type: "watch", watches: [[1, 1, ":note", "v.1"], [2, 1, "user:x"]] },
      { type: "unwatch", watches: [1] },
      { type: "watch", watches: [[3, 1, 'view:["presence",""]']] },
      { type: "presence", session: 1, watch: 3, value: { cursor: [1] } },
      raw.commit(":note", { a: ["text"] }),
      raw.commit("", 0, { writes: [], reads: [[":note", "v.1", 1]], access: [[alice.did, null]] }),
      raw.commit("", 0, {
        n: 1,
        writes: [[":note", [["splice", ["a"], [1], 0, 0], ["delete", []]]]],
      }),
      {
        type: "space.create",
        principal: bob.did,
        space,
        list: { [bob.did]: "OWNER" },
        signature: "x",
      },
      ...["turn.take", "turn.release", "session.close"].map((type) => ({ type, session: 1 })),
      ...["sync", "ping", "connection.challenge"].map((type) => ({ type })),
    ];
    for (let frames = 0; frames < 6 && !raw.closed; frames++) {
      const messages = [pick(random, requests), pick(random, requests)];
      raw.link.wire.send(random() < 0.4 ? spoil(random, messages) : JSON.stringify(messages));
      await world.idle();
    }
    for (const { error } of raw.link.received) if (error) causes.add(`${error.name} ${error.code}`);
    if (!raw.closed) assertEquals((await raw.send({ type: "sync" })).at(-1)?.type, "synced");
    raw.link.wire.drop();
  }
  assertEquals([...causes].filter((cause) => cause.startsWith("PosternError")), []);
  for (
    const cause of ["ProtocolError malformed", "ProtocolError order", "AuthorizationError level"]
  ) {
    assert(causes.has(cause), cause);
  }
  assertEquals([note.length, world.server!.stats.connections], [1, 2]);
  assertEquals(await bob.client.cell(space, "note").get(), "hello");
});

Deno.test("a writer's malformed commits are rejected whole, and the store still recovers", async () => {
  await using world = await World.shared("WRITE");
  const { alice, space } = world;
  const cells = ["a", "b"].map((id) => alice.client.cell(space, id));
  await Promise.all(cells.map((cell) => cell.get()));
  const random = seededRandom(2);
  const outcomes = new Set<string>();
  for (let round = 0; round < ROUNDS; round++) {
    const raw = await RawClient.as(world, "bob");
    await raw.send(open("bob", space, { id: `fuzz${round}` }));
    const patch = [["set", [], { l: [1, "x"] }], ["push", ["l"], [round]], [
      "splice",
      ["l"],
      [],
      0,
      1,
    ]];
    const before = cells.map(shown);
    raw.link.wire.send(
      spoil(random, [raw.commit("", 0, { writes: [[":a", patch], [":b", patch]] })]),
    );
    await world.idle();
    const { type = "silence", error } = raw.link.received[1] ?? {};
    outcomes.add(type);
    assert(error?.name !== "PosternError", error?.message);
    if (type !== "commit/applied") assertEquals(cells.map(shown), before);
    raw.link.wire.drop();
  }
  assert(
    ["commit/applied", "commit/failed", "connection/failed"].every((type) => outcomes.has(type)),
  );
  await world.restart();
  const reader = (await world.join("alice")).client;
  assertEquals(
    await Promise.all(["a", "b"].map((id) => reader.cell(space, id).get())),
    await Promise.all(cells.map((cell) => cell.get())),
  );
});

Deno.test("malformed replies give a typed status, leave the state alone, and heal", async () => {
  using logged = stub(console, "error");
  await using world = await World.shared("WRITE");
  const { alice, bob, space } = world;
  const note = bob.client.cell(space, "note");
  await note.get();
  const { version } = bob.storage.find(space)!.find(":note")!;
  const error = { name: "StoreError", message: "", retriable: true };
  const replies = [
    bob.link.received[0],
    { type: "watch/document", watch: 1, version: "", value: "forged" },
    { type: "watch/change", watch: 1, base: "other", version: "v", patch: [["set", [], "forged"]] },
    { type: "watch/change", watch: 1, base: version, version: "v", patch: [["push", ["a"], [1]]] },
    { type: "commit/applied", session: 1, n: 77, version: "v" },
    { type: "commit/failed", session: 1, n: 77, error },
    { type: "connection/challenge", challenge: "not a token" },
    { type: "synced", era: 0 },
    { type: "no such message" },
  ];
  const random = seededRandom(3);
  let refused = 0;
  for (let round = 0; round < ROUNDS; round++) {
    const reply = pick(random, replies);
    const text = random() < 0.3 ? JSON.stringify([reply]) : spoil(random, [reply]);
    // A mutation can mend a forgery, and a well-formed lie can't be told from the truth.
    if (
      /"version":"[^"]+","value"|"version":""(?!,"value")|"patch":\[\]|"a"\],\[\]\]|"dataModel":[^1]/
        .test(text)
    ) continue;
    bob.link.wire.inject(text);
    await world.idle();
    const { status, error } = bob.client.connection.state;
    assertEquals(shown(note), "hello", text);
    if (status === "online") continue;
    refused++;
    assertInstanceOf(error, PosternError);
    assertEquals([status, error.retriable], ["offline", true], text);
    await world.clock.advance(250);
  }
  assert(refused > ROUNDS / 2);
  await alice.client.cell(space, "note").set("healed");
  assertEquals([await note.get({ fresh: true }), bob.events, logged.calls], ["healed", [], []]);
});
