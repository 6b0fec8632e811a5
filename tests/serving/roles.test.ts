import { assertEquals } from "@std/assert";
import * as z from "zod";
import type { PosternError } from "../../mod.ts";
import * as p from "../../runner/builder/mod.ts";
import { World } from "../support/world.ts";

const READ = { needs: "READ" } as const;
const State = z.object({ team: z.string().optional(), count: z.number().default(0) });
const linkTo = <T>(space: string, id: string) =>
  p.follow({ $link: { space, id } } as p.Link<T>, () => true)!;

const Vault = p.pattern({ name: "vault", state: State }, (state) => ({
  reset: p.handler(() => state.key("count").set(0), { needs: "OWNER" }),
  bump: p.handler(() => state.key("count").increment(), READ),
}));

const Desk = p.pattern({ name: "desk", state: State }, (state) => ({
  setTeam: p.handler((team: string) => state.key("team").set(team)),
  isInLinked: p.handler((space: string) => p.inGroup(linkTo(space, "root")), READ),
  isInField: p.handler(() => p.inGroup(state.key("team")), READ),
  far: p.handler(
    ([space, name]: [string, "reset" | "bump"]) =>
      Vault.at(linkTo(space, "root") as never)![name](),
    READ,
  ),
  copy: p.handler(() => {
    const n = linkTo<number>(p.spaceOf(state)!, "hot").get()!;
    state.key("count").set(n);
    return n;
  }, READ),
}));

const outcomeOf = (call: Promise<unknown>) => call.catch((error: PosternError) => error.code);

/** Alice owns a space with a desk, and Bob may read it. */
async function desk() {
  const world = new World();
  world.serve([Desk, Vault]);
  const [{ client: alice }, bob] = [await world.join("alice"), await world.join("bob")];
  const space = await alice.createSpace({ grants: { [bob.did]: "READ" } });
  const hers = (await alice.createPiece<typeof Desk>(space, "desk", { id: "root" })).handlers;
  const his = bob.client.piece<typeof Desk>(space).handlers;
  return Object.assign(world, { alice, bob, space, hers, his });
}

Deno.test("inGroup takes a target that lives in the group", async () => {
  await using world = await desk();
  const { alice, bob, space, his } = world;
  const team = await alice.createSpace({ parent: space });
  assertEquals(await his.isInLinked(team), false);
  await alice.grantSpaceAccess(team, bob.did, "READ");
  assertEquals(await his.isInLinked(team), true);
});

Deno.test("inGroup does not take a field that holds no link for the piece's own space", async () => {
  await using world = await desk();
  const { alice, space, hers, his } = world;
  assertEquals(await outcomeOf(his.isInField()), "group");
  await hers.setTeam(await alice.createSpace({ parent: space }));
  assertEquals(await outcomeOf(his.isInField()), "group");
});

Deno.test("a handler of another space checks its stated level there", async () => {
  await using world = await desk();
  const { alice, bob, his } = world;
  const far = await alice.createSpace();
  await alice.createPiece(far, "vault", { id: "root" });
  const outcomes = [];
  for (const level of ["READ", "WRITE", "OWNER", "WRITE"] as const) {
    await alice.grantSpaceAccess(far, bob.did, level);
    outcomes.push([
      await outcomeOf(his.far([far, "reset"])),
      await outcomeOf(his.far([far, "bump"])),
    ]);
  }
  assertEquals(outcomes, [
    ["level", "level"],
    ["level", undefined],
    [undefined, undefined],
    ["level", undefined],
  ]);
  assertEquals(await alice.cell(far, "root").get(), { count: 2 });
});

Deno.test("a reader's call gets through while a writer keeps changing what it reads", async () => {
  await using world = await desk();
  const { alice, space, his } = world;
  const hot = alice.cell<number>(space, "hot");
  await hot.set(0);
  await his.copy();
  const { toHost } = world.runtimeThread!;
  let [isDone, writes] = [false, 0];
  // Each message of the runtime is overtaken by a write, unless its turn holds that write back.
  toHost.hold();
  const call = his.copy().finally(() => isDone = true);
  for (; !isDone && writes < 50; writes++) {
    await world.idle();
    hot.increment();
    await world.idle();
    toHost.release();
    toHost.hold();
  }
  toHost.release();
  const copied = await call;
  await alice.synced();
  assertEquals([writes > 1, writes < 50, await hot.get({ fresh: true })], [true, true, writes]);
  assertEquals(await alice.cell(space, "root").get(), { count: copied });
});
