import { assert, assertEquals, assertRejects, assertThrows } from "@std/assert";
import * as z from "zod";
import { LimitError, type Live, ValidationError } from "../../mod.ts";
import { firstState } from "../../host/live/live.ts";
import { startTest } from "../../host/testing/mod.ts";
import type { Json } from "../../protocol/json/json.ts";
import type { RenderOperation } from "../../protocol/pieces/render_messages.ts";
import { presenceName } from "../../protocol/presence/room.ts";
import { computed, handler, pattern, presence } from "../../runner/builder/mod.ts";
import { callHandler } from "../../runner/handlers/handler_call.ts";
import { mount } from "../../runner/render/parts.ts";
import { RenderTree } from "../../runner/render/render_tree.ts";
import { Runtime } from "../../runner/runtime.ts";
import { record, shown } from "../support/observe.ts";
import { World } from "../support/world.ts";
import { values } from "./room.ts";

const state = z.object({ n: z.number().default(0) });

const Board = pattern({ name: "board", state }, (state) => {
  const here = presence({ schema: z.union([z.string(), z.looseObject({})]), initial: "idle" });
  const values = computed(() => here.peers()?.map(({ value }) => value));
  return {
    values,
    peers: computed(() => here.peers()),
    say: handler((value: string) => here.set(value)),
    leave: handler(() => here.clear()),
    count: handler(() => {
      state.key("n").set(state.key("n").get() + 1);
      here.set("counting");
    }),
    peek: handler(() => values.get()),
    ui: <p onClick={() => here.set("clicked")}>{computed(() => `${values.get()}`)}</p>,
  };
});

/** Alice and Bob, who both show the board's values. */
async function board(served = false) {
  const participants = { alice: "OWNER", bob: "WRITE" } as const;
  const test = await startTest({ patterns: [Board], participants, served });
  const { alice, bob } = test.participants;
  await alice.createPiece(test.space, Board, { id: "root" });
  const [hers, his] = [alice, bob].map((client) => client.piece<typeof Board>(test.space));
  for (const { outputs } of [hers, his]) outputs.values.subscribe(() => {});
  /** Waits until Alice's output is `values`. */
  const sheSees = (...values: unknown[]) => sees(hers.outputs.values, values);
  await sheSees("idle", "idle");
  return Object.assign(test, { alice, bob, hers, his, sheSees });
}

function sees(live: Parameters<typeof shown>[0] & Live<unknown>, expected: unknown) {
  return firstState(live, () => JSON.stringify(shown(live)) === JSON.stringify(expected));
}

for (const served of [false, true]) {
  Deno.test(`${served ? "served" : "unserved"}, a piece's peers follow handlers, access and links`, async () => {
    await using test = await board(served);
    const { alice, bob, hers, his, sheSees, space } = test;
    await his.handlers.say("typing");
    await sheSees("idle", "typing");
    const peers = await hers.outputs.peers.get();
    assertEquals(peers!.map(({ principal, isSelf }) => [principal, isSelf]), [
      [alice.principal, true],
      [bob.principal, false],
    ]);

    await bob.cutLink();
    await Promise.all([sheSees("idle"), sees(his.outputs.values, ["typing"])]);
    await bob.restoreLink();
    await sheSees("idle", "typing");
    await his.handlers.leave();
    await sheSees("idle");
    await his.handlers.say("back");
    await sheSees("idle", "back");
    await alice.revokeSpaceAccess(space, bob.principal);
    await Promise.all([sheSees("idle"), sees(his.outputs.values, "denied")]);
    await alice.grantSpaceAccess(space, bob.principal, "READ");
    await firstState(hers.outputs.values, (it) => it.status === "ready" && it.value!.length === 2);
    assertEquals(test.crashes, []);
  });
}

Deno.test("a handler that runs again does not undo a later value", async () => {
  await using test = await board();
  const { bob, hers, his, sheSees } = test;
  await bob.cutLink();
  const calls = [his.handlers.count(), his.handlers.say("done")];
  await sees(his.outputs.values, ["done"]);
  await hers.handlers.count();
  const states = record(his.outputs.values);
  await bob.restoreLink();
  await Promise.all([...calls, sheSees("counting", "done")]);
  assertEquals(states.filter((it) => it.status === "ready" && it.value![0] !== "done"), []);
});

Deno.test("invalid values are refused, and the host can't overwrite the pattern's", async () => {
  await using test = await board();
  const { bob, his, sheSees, space } = test;
  const { say, peek } = his.handlers;
  await assertRejects(() => say(1 as never), ValidationError);
  await assertRejects(() => say("x".repeat(5_000)), LimitError);
  await assertRejects(() => peek(), Error, "can't read who is present");
  const room = bob.presence(space, { name: "piece:root" });
  await say("typing");
  assertThrows(() => room.set("host"), ValidationError, "Only its pattern");
  room.clear();
  await sheSees("idle", "typing");
  assertEquals((await room.get()).map(({ value }) => value), ["typing", "idle"]);
});

/** Alice shows the board's values, and Bob's replica is in its room with no pattern. */
async function besideBoard() {
  const world = await World.shared("READ");
  world.patterns = [Board];
  const { client, thread } = await world.join("alice");
  const piece = await client.createPiece(world.space, Board, { id: "root" });
  const states = record(piece.outputs.values);
  const [replica, name] = [
    world.device("bob").storage.open(world.space),
    presenceName("piece:root"),
  ];
  replica.observe(name, () => {});
  const bobSets = (value: Json) => {
    replica.setPresence(name, value);
    return world.clock.advance(20);
  };
  return Object.assign(world, { thread, piece, states, bobSets });
}

Deno.test("a peer whose value is invalid or holds a link is left out", async () => {
  await using world = await besideBoard();
  const { piece, bobSets } = world;
  for (const value of [1, { to: piece.link as never }]) {
    await bobSets({ fits: true });
    assertEquals(shown(piece.outputs.values), ["idle", { fits: true }]);
    await bobSets(value);
    assertEquals(shown(piece.outputs.values), ["idle"]);
  }
});

Deno.test("a blocked host gets an output's latest value, and no backlog", async () => {
  await using world = await besideBoard();
  world.thread.toHost.hold();
  for (let i = 1; i <= 100; i++) await world.bobSets(`${i}`);
  world.thread.toHost.release();
  await world.idle();
  assertEquals(shown(world.piece.outputs.values), ["idle", "100"]);
  assert(world.states.length < 40, `${world.states.length}`);
});

Deno.test("a reader's listener sets a value, which ends with the render", async () => {
  await using world = await World.shared("READ");
  world.served = [Board];
  await world.restart();
  const { alice, space } = world;
  const piece = await alice.client.createPiece<typeof Board>(space, "board", { id: "root" });
  const room = alice.client.presence(space, { name: "piece:root" });
  room.subscribe(() => {});
  const runtime = new Runtime(world.device("bob").storage, { patterns: [Board] });
  const log: RenderOperation[] = [];
  const tree = new RenderTree(runtime, (operations) => log.push(...operations));
  const context = { tree, mount, origin: { runtime }, pieces: [], parent: 0, depth: 0 };
  const part = mount(<postern-render of={piece.link} />, context, 0);
  await world.idle();
  assertEquals(values(room), ["idle"]);

  const [, , , listener] = log.findLast(([kind]) => kind === "listen")!;
  const click = { type: "click", fields: {}, lists: {} };
  await callHandler(runtime, tree.callOf(listener as number, click)!);
  await world.idle();
  assertEquals(values(room), ["clicked"]);
  assertEquals(log.findLast(([kind]) => kind === "change")![2], "clicked");
  // Alice's worker lacks the pattern, so she asks the server.
  await assertRejects(() => piece.outputs.values.get(), ValidationError, "reads presence");

  // Bob is still watching the room, as a handle on his host would.
  runtime.storage.open(space).observe(presenceName("piece:root"), () => {});
  part.dispose();
  await world.idle();
  assertEquals(values(room), []);
});
