import { assertEquals, assertNotEquals, assertRejects } from "@std/assert";
import * as z from "zod";
import { AuthorizationError, type Link } from "../../mod.ts";
import { pattern, spaceOf } from "../../runner/builder/mod.ts";
import { didOf } from "../support/keys.ts";
import { record, shown } from "../support/observe.ts";
import { type Cells, otherOf, probed } from "../support/probe.ts";

const Child = pattern(
  { name: "child", state: z.object({ n: z.number() }) },
  (state) => ({ state }),
);
const grants = { [didOf("alice")]: "WRITE", [didOf("bob")]: "WRITE" } as const;
const shared = (name: string) =>
  Child.inSpace(name, { grants: { ...grants, [didOf("carol")]: "OWNER" } });

Deno.test("the run that names a new space is dropped, and the next one knows its DID", async () => {
  const seen: unknown[] = [];
  await using world = await probed(
    {
      handle({ state }, name) {
        if (!name) return spaceOf(otherOf(state));
        const child = shared(name).create({ n: 1 });
        seen.push([spaceOf(child), spaceOf(state)]);
        state.key("other").set(child);
        state.key("log").push(name);
        return spaceOf(child);
      },
    },
    "WRITE",
    Child,
  );
  const { hers, bob, space } = world;
  const did = await hers.handlers.run("one") as string;
  assertEquals([seen[0], seen.at(-1)], [[undefined, undefined], [did, space]]);
  assertEquals([await hers.handlers.run(), await hers.handlers.run("one")], [did, did]);
  assertNotEquals(await hers.handlers.run("two"), did);
  assertEquals((await hers.outputs.state.get()).log, ["one", "one", "two"]);
  assertEquals(await bob.client.piece(did).outputs.state.get(), { n: 1 });
});

Deno.test("two runs that race to name a space end up with the same one", async () => {
  await using world = await probed(
    {
      handle: (_, n) => shared("ours").create({ n }).link.$link.space,
    },
    "WRITE",
    Child,
  );
  const [first, second] = await Promise.all([
    world.hers.handlers.run(1),
    world.his.handlers.run(2),
  ]);
  assertEquals(first, second);
  assertEquals(
    [world.alice, world.bob].map(({ link }) => link.sent.some((m) => m.list?.[didOf("carol")])),
    [true, true],
  );
  assertEquals(await world.bob.client.piece(first as string).outputs.state.get(), { n: 1 });
});

Deno.test("a name belongs to its calling space", async () => {
  await using world = await probed(
    { handle: () => spaceOf(shared("same").create({ n: 1 })) },
    "WRITE",
    Child,
  );
  assertNotEquals(await world.hers.handlers.run(), await world.far.handlers.run());
});

Deno.test("a computation can name a space, and one who may not write makes none", async () => {
  const read = (_: Cells) => shared("derived").create({ n: 5 }).key("n").get();
  await using world = await probed({ compute: read, handle: read }, "READ", Child);
  await assertRejects(() => world.his.outputs.value.get(), AuthorizationError);
  await assertRejects(() => world.his.handlers.run(), AuthorizationError);
  assertEquals(world.bob.link.count("space.create"), 0);
  assertEquals(await world.hers.outputs.value.get(), 5);
  await world.idle();
  assertEquals(await world.his.outputs.value.get(), 5);
});

Deno.test("a computation that was refused a space gets it after a grant, and outlasts a revoke there", async () => {
  await using world = await probed(
    { compute: () => shared("late").create({ n: 5 }).key("n").get() ?? "denied" },
    "READ",
    Child,
  );
  const { alice, bob, space, his } = world;
  record(his.outputs.value);
  await world.idle();
  assertEquals(shown(his.outputs.value), "failed");
  await alice.client.grantSpaceAccess(space, bob.did, "WRITE");
  await world.idle();
  assertEquals(shown(his.outputs.value), 5);
  const made = await alice.client.cell(space, "space:late").key("space").get() as string;
  await (await world.join("carol")).client.revokeSpaceAccess(made, bob.did);
  assertEquals(await (await world.join("bob")).client.piece(space).outputs.value.get(), "denied");
});

Deno.test("a space whose maker's handler threw gets its root from the next who names it", async () => {
  await using world = await probed(
    {
      handle(_, n) {
        const child = shared("ours").create({ n });
        if (n === 1) throw new Error("on second thoughts");
        return child;
      },
    },
    "WRITE",
    Child,
  );
  await assertRejects(() => world.hers.handlers.run(1));
  const link = await world.his.handlers.run(2) as Link;
  assertEquals(await world.alice.client.piece(link).outputs.state.get(), { n: 2 });
});
