// What a handler does ahead of its commit, under an idempotency key: grants elsewhere, and new spaces.
import { assertEquals, assertRejects } from "@std/assert";
import * as z from "zod";
import { PatternError } from "../../mod.ts";
import {
  collection,
  grantSpaceAccess,
  handler,
  pattern,
  refuse,
  spaceOf,
} from "../../runner/builder/mod.ts";
import { didOf } from "../support/keys.ts";
import { otherOf, probed } from "../support/probe.ts";

const KEY = { idempotencyKey: "k" };
const carol = didOf("carol");

const Room = pattern({ name: "room", state: z.object({}) }, () => ({}));
const Lobby = pattern(
  {
    name: "lobby",
    state: z.object({ n: z.number().default(0), isShut: z.boolean().default(false) }),
  },
  (state) => {
    const rooms = collection("rooms");
    return {
      byCount: handler(() => {
        const n = state.key("n");
        n.set(n.get() + 1);
        return spaceOf(Room.inSpace(`room ${n.get()}`).create());
      }),
      byId: handler(() => {
        const space = spaceOf(Room.inSpace(rooms.add({})).create());
        if (space && state.key("isShut").get()) refuse("shut", "The lobby is shut");
        return space;
      }),
      shut: handler((isShut: boolean) => state.key("isShut").set(isShut)),
    };
  },
);

for (const served of [false, true]) {
  const where = served ? "served" : "on a client";

  const lobby = async () => {
    const world = await probed({ served }, "none", Room, Lobby);
    const { alice: { client }, space } = world;
    const { handlers } = await client.createPiece(space, Lobby, { id: "lobby" });
    const tab = (await world.join("alice")).client.piece<typeof Lobby>(space, "lobby").handlers;
    const spaces = async () => {
      await world.idle();
      return (await client.spaces().get())!.map((entry) => entry.space as string);
    };
    const before = await spaces();
    const made = async () => (await spaces()).filter((did) => !before.includes(did));
    return Object.assign(world, { handlers, tab, made });
  };

  for (const name of ["byCount", "byId"] as const) {
    Deno.test(`${where}: repeats of a call that names a space ${name} make one`, async () => {
      await using world = await lobby();
      const call = (handlers: typeof world.tab) => handlers[name](undefined, KEY);
      const results = await Promise.all([world.handlers, world.tab].map(call));
      results.push(await call(world.handlers), await call(world.tab));
      const made = await world.made();
      assertEquals([made.length, results], [1, results.map(() => made[0])]);
    });
  }

  Deno.test(`${where}: a call that failed after it had made a space uses that one when it is repeated`, async () => {
    await using world = await lobby();
    await world.handlers.shut(true);
    const error = await assertRejects(() => world.handlers.byId(undefined, KEY), PatternError);
    await world.handlers.shut(false);
    const space = await world.tab.byId(undefined, KEY);
    assertEquals([error.changed, await world.made()], [[space], [space]]);
  });

  Deno.test(`${where}: of two calls that overlap, the slower does not undo a revoke of their grant`, async () => {
    await using world = await probed({
      served,
      handle({ state }) {
        grantSpaceAccess(otherOf(state), carol, "READ");
        state.key("n").increment();
      },
    });
    const { alice: { client }, far, space } = world;
    const tabs = [await world.join("alice"), await world.join("alice")];
    // The server holds back the second grant that reaches it.
    const { commits } = world.server!.parts;
    const [add, held] = [commits.add.bind(commits), Promise.withResolvers<() => void>()];
    let grants = 0;
    commits.add = (entry) =>
      entry.commit.access && ++grants === 2 ? held.resolve(() => add(entry)) : add(entry);
    const calls = tabs.map((tab) =>
      tab.client.piece<typeof world.Probe>(space).handlers.run(null, KEY)
    );
    const release = await held.promise;
    await Promise.race(calls);
    await client.revokeSpaceAccess(far.space, carol);
    release();
    world.server!.context.wake();
    await Promise.all(calls);
    const { items } = await client.accessHistory(far.space, { principal: carol });
    assertEquals(items.map(({ level }) => level), [null, "READ"]);
  });
}
