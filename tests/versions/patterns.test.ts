import { assertEquals, assertRejects } from "@std/assert";
import * as z from "zod";
import { isLink, type Link, ValidationError } from "../../mod.ts";
import {
  collection,
  computed,
  handler,
  pattern,
  spaceOf,
  versioned,
} from "../../runner/builder/mod.ts";
import { record, shown } from "../support/observe.ts";
import { World } from "../support/world.ts";
import { atV2, Board, BoardV1, type fields, MIGRATED, NEWER, OLD } from "./boards.ts";

let textRuns = 0;

const Old = pattern({ name: "board", state: BoardV1, start: BoardV1 }, (state) => ({
  notes: state.key("notes"),
  pay: handler(() => state.key("euros").increment()),
}));

const Child = pattern({ name: "child", state: Board }, (state) => ({ state }));

const New = pattern(
  { name: "board", state: Board, user: Board, start: Board },
  (state, { user }) => {
    const boards = collection("boards", { schema: Board });
    return {
      state,
      text: computed(() => (textRuns++, state.key("cards").key(0).key("text").get())),
      pay: handler(() => state.key("cents").increment()),
      vote: handler(() => state.key("cards").key(0).key("votes").increment()),
      save: handler(() => user.key("cents").increment()),
      add: handler(() => {
        const id = boards.add({});
        boards.cell(id).key("cents").increment();
        return id;
      }),
      make: handler(() => {
        const child = Child.create({ cents: 1 });
        child.key("cents").increment();
        return child.link.$link.id;
      }),
      makeSpace: handler(() => spaceOf(Child.inSpace("child").create({ cents: 7 }))),
    };
  },
);

/** Alice made a piece under the old pattern, and still has that. Bob and any server have the new one. */
async function upgraded(served: boolean) {
  const world = new World();
  world.patterns = [Old];
  if (served) world.serve([Old]);
  const alice = await world.join("alice");
  world.patterns = [New, Child];
  const bob = await world.join("bob");
  const space = await alice.client.createSpace({ grants: { [bob.did]: "WRITE" } });
  const hers = await alice.client.createPiece(space, Old, { id: "root", state: OLD });
  if (served) world.serve([New, Child]);
  await world.clock.advance(10_000);
  const stored = (id: string, scope?: "user") =>
    bob.client.cell(space, id, { scope }).get({ fresh: true });
  return Object.assign(world, {
    alice,
    bob,
    space,
    hers,
    his: bob.client.piece<typeof New>(space),
    stored,
  });
}

for (const served of [false, true]) {
  const where = served ? "served" : "unserved";

  Deno.test(`a pattern shows an older state migrated, and its handlers store it so (${where})`, async () => {
    await using world = await upgraded(served);
    const { his, hers, stored } = world;
    record(his.outputs.text);
    record(his.outputs.state);
    record(hers.outputs.notes);
    await world.idle();
    assertEquals([shown(his.outputs.state), await stored("root")], [MIGRATED, OLD]);
    if (served) {
      world.patterns = [];
      const other = await world.join("bob");
      assertEquals(await other.client.piece(world.space).outputs.state.get(), MIGRATED);
    }

    await world.bob.link.unplug();
    const calls = [his.handlers.pay(), his.handlers.vote(), his.handlers.pay()];
    await world.idle();
    const expected = { cents: 202, cards: [{ text: "b", votes: 1 }, MIGRATED.cards[1]] };
    assertEquals(shown(his.outputs.state), expected);
    await world.bob.link.plugIn();
    await world.clock.advance(60_000);
    await Promise.all(calls);
    assertEquals([await stored("root"), shown(his.outputs.state)], [atV2(expected), expected]);

    const { state } = hers.outputs.notes;
    assertEquals(state.status === "failed" && state.error.code, "outdated");
    if (served) return;
    assertEquals(
      (await assertRejects(() => hers.handlers.pay(), ValidationError)).code,
      "outdated",
    );
    const runs = textRuns;
    await his.handlers.pay();
    await world.idle();
    assertEquals(textRuns, runs, "a write to another part of a current state reruns nothing");
  });

  Deno.test(`whatever a pattern creates has its version (${where})`, async () => {
    await using world = await upgraded(served);
    const { his: { handlers }, bob: { client }, stored, space } = world;
    await handlers.save();
    await client.createPiece(space, New, { id: "second", state: { cents: 4 } });
    const values = [
      await stored("root", "user"),
      await stored(`item:root:boards/${await handlers.add()}`),
      await stored(await handlers.make()),
      await stored("second"),
      await client.cell((await handlers.makeSpace())!, "root").get(),
    ] as { cents: number; $schemaVersion: number }[];
    assertEquals(values.map(({ cents }) => cents), [1, 1, 2, 4, 7]);
    assertEquals(values.map((value) => value.$schemaVersion), [2, 2, 2, 2, 2]);
  });
}

Deno.test("a computation follows an old client's change, and fails once the state is newer", async () => {
  await using world = await upgraded(false);
  const { his, alice, space } = world;
  const raw = alice.client.cell<Record<string, unknown>>(space, "root");
  record(his.outputs.text);
  await world.idle();
  await alice.client.cell(space, "root", { schema: BoardV1 }).key("notes").push("c");
  await world.idle();
  assertEquals(shown(his.outputs.text), "c");
  await his.handlers.pay();
  await raw.key("$schemaVersion").set(NEWER.$schemaVersion);
  await world.idle();
  assertEquals(shown(his.outputs.text), "failed");
  assertEquals((await assertRejects(() => his.handlers.pay(), ValidationError)).code, "outdated");
});

Deno.test("a link is followed where its migration has put it", async () => {
  const state = versioned({
    version: 2,
    schema: z.object({ board: z.custom<Link<z.infer<typeof fields>>>(isLink) }),
    migrate: { 2: ({ target }) => ({ board: target }) },
  });
  const Holder = pattern({ name: "holder", state }, (state) => {
    const cents = state.key("board").key("cents");
    return { cents, pay: handler(() => cents.increment()) };
  });
  await using world = new World();
  world.patterns = [Holder, New];
  const { client } = await world.join("alice");
  const space = await client.createSpace();
  const target = { $link: { space, id: "board" } };
  await client.createPiece(space, New, { id: "board" });
  const holder = await client.createPiece(space, Holder, { id: "root", state: { board: target } });
  for (const [id, old] of [["root", { target }], ["board", OLD]] as const) {
    await client.cell(space, id).delete();
    await client.cell(space, id).set(old);
  }
  assertEquals(await holder.outputs.cents.get(), 200);
  await holder.handlers.pay();
  assertEquals(await client.cell(space, "board").get(), atV2({ ...MIGRATED, cents: 201 }));
});

const link = z.custom<Link<z.infer<typeof fields>>>(isLink);
const Choice = z.object({ chosen: link.optional() });
const Shelf = pattern(
  { name: "shelf", state: Choice, start: Choice, user: Board },
  (state, { user }) => {
    collection("own", { schema: Board });
    collection("common", { schema: Board, of: "space" });
    const cents = state.key("chosen").key("cents");
    return {
      cents,
      pay: handler(() => cents.increment()),
      reset: handler(() => user.set(MIGRATED)),
    };
  },
);

for (const served of [false, true]) {
  const mode = served ? "served" : "unserved";
  const start = async (world: World) => {
    if (served) world.serve([Shelf]);
    else world.patterns = [Shelf];
    const { client } = await world.join("alice");
    return { client, space: await client.createSpace() };
  };

  Deno.test(`a handler that replaces state which was never written stores its version (${mode})`, async () => {
    await using world = new World();
    const { client, space } = await start(world);
    await (await client.createPiece(space, Shelf, { id: "root" })).handlers.reset();
    assertEquals(await client.cell(space, "root", { scope: "user" }).get(), atV2(MIGRATED));
  });

  Deno.test(`a link to an item is read and written through its collection's versions (${mode})`, async () => {
    await using world = new World();
    const { client, space } = await start(world);
    // Only the server writes to a served piece's collections.
    const ids = served ? ["item:common/a"] : ["item:common/a", "item:p1:own/a", "item:p0:own/a"];
    for (const [i, id] of ids.entries()) {
      const state = { chosen: { $link: { space, id } } };
      const { outputs, handlers } = await client.createPiece(space, Shelf, { id: `p${i}`, state });
      await client.cell(space, id).set(OLD);
      assertEquals(await outputs.cents.get(), 200);
      await handlers.pay();
      await handlers.pay();
      assertEquals(await client.cell(space, id).get(), atV2({ ...MIGRATED, cents: 202 }));
    }
  });
}
