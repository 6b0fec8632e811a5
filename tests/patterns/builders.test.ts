import { assertEquals, assertRejects, assertThrows } from "@std/assert";
import * as z from "zod";
import { AuthorizationError, type Link, ValidationError } from "../../mod.ts";
import {
  computed,
  currentPrincipal,
  grantSpaceAccess,
  lift,
  pattern,
  revokeSpaceAccess,
  spaceAccess,
  spaceAccessOf,
  spaceMembers,
  spaceOf,
} from "../../runner/builder/mod.ts";
import { Runtime } from "../../runner/runtime.ts";
import { didOf } from "../support/keys.ts";
import { record, shown, track } from "../support/observe.ts";
import { otherOf, probed } from "../support/probe.ts";
import { World } from "../support/world.ts";

const CAROL = didOf("carol");

Deno.test("each builder follows links, and agrees on the space", async () => {
  await using world = await probed({
    compute: ({ state }) =>
      [state, state.key("other"), state.get().other, state.key("other").key("n")].map((target) => [
        spaceOf(target),
        spaceAccess(target),
        spaceAccessOf(target, didOf("alice")),
        Object.keys(spaceMembers(target)?.principals ?? {}).length,
      ]),
  });
  const { alice, bob, space, far, his } = world;
  const value = record(his.outputs.value);
  await world.idle();
  const here = [space, "WRITE", "OWNER", 2];
  const shownNow = () => shown({ state: value.at(-1)! });
  assertEquals(shownNow(), [here, ...Array(3).fill([far.space, "none", null, 0])]);
  await alice.client.grantSpaceAccess(far.space, bob.did, "READ");
  await world.idle();
  assertEquals(shownNow(), [here, ...Array(3).fill([far.space, "READ", "OWNER", 2])]);
});

Deno.test("a target taken by value names its space, and is undefined when it can't be read", async () => {
  const levelOf = lift((target: object | undefined) => spaceAccess(target) ?? "not known");
  await using world = await probed({
    compute: (
      { state },
    ) => [levelOf(state.key("other")).get(), spaceOf(state.get().rows), spaceOf(undefined)],
  });
  assertEquals(await world.hers.outputs.value.get(), ["OWNER", world.space, null]);
  assertEquals(await world.his.outputs.value.get(), ["not known", world.space, null]);
});

Deno.test("a space's own DID has only what the list gives it, and * is reported apart", async () => {
  await using world = await probed({
    compute: ({ state }) => [spaceAccessOf(state, spaceOf(state)!), spaceMembers(state)!.anyone],
  });
  assertEquals(await world.hers.outputs.value.get(), ["none", null]);
  await world.alice.client.grantSpaceAccess(world.space, "*", "READ");
  assertEquals(await world.hers.outputs.value.get(), ["READ", "READ"]);
});

Deno.test("the answer is undefined without a list, and without a principal", async () => {
  await using world = await World.shared("READ", { mode: "off" });
  const [named, nobody] = [1, 2].map(() => new Runtime(world.device("bob").storage));
  nobody.homeSpacePrincipalFor = () => undefined;
  const asked = [[named, world.space], [named, didOf("listless")], [nobody, world.space]] as const;
  const answers = asked.map(([runtime, space]) => {
    const target = runtime.cell(space, "note");
    return runtime.computed(() => [spaceAccess(target), !!spaceMembers(target)]);
  });
  for (const answer of answers) answer.sink(() => {});
  assertEquals(answers[0].get(), [undefined, false]);
  await world.idle();
  assertEquals(answers.map((answer) => answer.get()), [["READ", true], [undefined, false], [
    undefined,
    false,
  ]]);
  assertEquals(answers.map(({ action }) => action.scope), ["user", "user", "user"]);
});

Deno.test("a computation has the narrowest scope that it read, downstream too", async () => {
  const scopes: Record<string, string> = {};
  await using world = await probed({
    compute({ state, user, session }) {
      const reads = {
        state: () => state.get(),
        spaceOf: () => spaceOf(state),
        spaceAccessOf: () => spaceAccessOf(state, CAROL),
        spaceAccess: () => spaceAccess(state),
        spaceMembers: () => spaceMembers(state),
        currentPrincipal,
        user: () => user.get(),
        session: () => [session.get(), spaceAccess(state)],
      };
      for (const [name, read] of Object.entries(reads)) {
        const upstream = computed<unknown>(read);
        const downstream = computed(() => upstream.get());
        downstream.get();
        scopes[name] = Reflect.get(downstream, "action").scope;
      }
    },
  });
  await world.his.outputs.value.get();
  assertEquals(scopes, {
    state: "space",
    spaceOf: "space",
    spaceAccessOf: "space",
    spaceAccess: "user",
    spaceMembers: "user",
    currentPrincipal: "user",
    user: "user",
    session: "session",
  });
});

Deno.test("a misused builder says what to do", async () => {
  let ask: (state: object) => unknown;
  const inBody = pattern(
    { name: "in body", state: z.object({}) },
    (state) => ({ value: ask(state) }),
  );
  await using world = await probed({ compute: ({ state }) => ask(state) }, "WRITE", inBody);
  const piece = await world.alice.client.createPiece(world.space, inBody);
  const inBodies: (typeof ask)[] = [
    spaceAccess,
    spaceMembers,
    spaceOf,
    currentPrincipal,
    (s) => spaceAccessOf(s, CAROL),
    (s) => (s as { get(): 0 }).get(),
  ];
  for (ask of inBodies) {
    const { client } = await world.join("alice");
    await assertRejects(
      () => client.piece(piece.link).outputs.value.get(),
      ValidationError,
      "inside computed()",
    );
  }
  const inComputations: [typeof ask, string][] = [
    [() => Reflect.apply(spaceAccess, null, []), "needs a target"],
    [() => spaceAccess({ made: "up" }), "needs a cell"],
    [(state) => spaceAccessOf(state, "*"), "needs a principal's DID"],
    [(state) => grantSpaceAccess(state, CAROL, "READ"), "inside a handler"],
    [(state) => (state as { delete(): 0 }).delete(), "inside a handler"],
    [() => Promise.resolve(), "must be synchronous"],
  ];
  for (const [misuse, advice] of inComputations) {
    ask = misuse;
    const { client } = await world.join("alice");
    await assertRejects(
      () => client.piece(world.space).outputs.value.get(),
      ValidationError,
      advice,
    );
  }
  assertThrows(() => computed(() => 1), ValidationError, "inside the body");
});

Deno.test("a grant beside another's edit of the list: both survive, and the writes land once", async () => {
  await using world = await probed({
    handle({ state }) {
      state.key("log").push(`added beside ${Object.keys(spaceMembers(state)!.principals).length}`);
      grantSpaceAccess(state, CAROL, "READ");
    },
  }, "OWNER");
  const { alice, bob, space, his } = world;
  await bob.client.spaceMembers(space).get();
  await his.outputs.state.get();
  bob.link.wire.up.hold();
  const call = his.handlers.run();
  await world.idle();
  await alice.client.grantSpaceAccess(space, didOf("dave"), "WRITE");
  await Promise.all([bob.link.wire.up.release(), call]);
  assertEquals((await his.outputs.state.get()).log, ["added beside 3"]);
  assertEquals(Object.keys((await alice.client.spaceMembers(space).get())!.principals).length, 4);
});

Deno.test("a payload that names an owner gives no rights, and a refused grant drops the writes", async () => {
  await using world = await probed({
    handle({ state }, { actor }) {
      state.key("log").push(`${actor} is ${currentPrincipal()}`);
      grantSpaceAccess(state, currentPrincipal()!, "OWNER");
    },
  });
  const error = await assertRejects(
    () => world.his.handlers.run({ actor: world.alice.did }),
    AuthorizationError,
  );
  assertEquals([error.outcome, error.input?.kind], ["rejected", "call"]);
  assertEquals((await world.his.outputs.state.get({ fresh: true })).log, []);
});

Deno.test("another space's list changes first, and its refusal drops the writes", async () => {
  await using world = await probed({
    handle({ state }) {
      state.key("log").push("invited");
      grantSpaceAccess(otherOf(state), CAROL, "READ");
    },
  });
  const { alice, bob, space, far, hers, his } = world;
  await alice.client.grantSpaceAccess(far.space, bob.did, "WRITE");
  await assertRejects(() => his.handlers.run(), AuthorizationError);
  const order: string[] = [];
  world.faults.onDurable = ({ documents }) => order.push(...documents.map((d) => d.space));
  await hers.handlers.run();
  assertEquals([order, (await hers.outputs.state.get()).log], [[far.space, space], ["invited"]]);
});

Deno.test("what a handler writes with a revoke, and what the host writes after it, stay from the revoked", async () => {
  await using world = await probed({
    handle({ state }) {
      state.key("log").push("classified");
      revokeSpaceAccess(state, didOf("bob"));
    },
  });
  const { bob, space, his } = world;
  await his.outputs.state.get();
  const { client } = await world.join("alice");
  const call = track(client.piece(space).handlers.run());
  await client.cell(space, "root").key("log").push("classified too");
  await world.idle();
  assertEquals([call.status, his.outputs.state.state.status], ["resolved", "denied"]);
  assertEquals(["other", "classified"].map((text) => bob.link.receivedText.includes(text)), [
    true,
    false,
  ]);
});

Deno.test("a value stands for its own space when it is a default, or came through a computed", async () => {
  const Defaults = pattern(
    {
      name: "defaults",
      state: z.object({ a: z.object({ b: z.object({}) }).default({ b: {} }) }),
      user: z.object({}),
    },
    (state, { user }) => ({ user, inner: computed(() => state.get().a.b) }),
  );
  const links: Link<never>[] = [];
  await using world = await probed(
    {
      compute: () =>
        links.map((link) => Defaults.at(link)).flatMap((
          piece,
        ) => [piece?.user.get(), piece?.inner.get()])
          .map((value) => spaceOf(value)),
    },
    "WRITE",
    Defaults,
  );
  const spaces = [world.space, world.far.space];
  for (const space of spaces) {
    links.push((await world.alice.client.createPiece(space, Defaults)).link);
  }
  assertEquals(await world.hers.outputs.value.get(), spaces.flatMap((space) => [space, space]));
});

for (const by of ["the host", "a handler"]) {
  Deno.test(`a write through a link stays behind an earlier revoke by ${by}`, async () => {
    await using world = await probed({
      handle({ state }, event) {
        if (event === "revoke") revokeSpaceAccess(state, didOf("bob"));
        else if (event) otherOf(state).key("n").set(event);
      },
    });
    const { alice, bob, far, hers } = world;
    await alice.client.grantSpaceAccess(far.space, bob.did, "READ");
    await Promise.all([bob.client.piece(far.space).outputs.state.get(), hers.handlers.run(1234)]);
    const fresh = await world.join("alice");
    await fresh.client.piece(world.space).handlers.run(5678);
    const room = fresh.client.piece(far.space);
    room.handlers.run(by === "a handler" ? "revoke" : undefined);
    if (by === "the host") fresh.client.revokeSpaceAccess(far.space, bob.did);
    await fresh.client.piece(world.space).handlers.run(987654321);
    await world.idle();
    assertEquals(["5678", "987654321"].map((text) => bob.link.receivedText.includes(text)), [
      true,
      false,
    ]);
  });
}
