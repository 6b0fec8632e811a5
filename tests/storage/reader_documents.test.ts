import { assertEquals, assertRejects } from "@std/assert";
import * as z from "zod";
import { AuthorizationError, LimitError } from "../../mod.ts";
import { handler, pattern } from "../../runner/builder/mod.ts";
import { type Person, World } from "../support/world.ts";

const MAX = 2_000;
const limits = { personalBytesPerReader: MAX };
const text = (length: number) => "x".repeat(length);
const assertOver = async (write: Promise<unknown>, code = "personalBytesPerReader") =>
  assertEquals((await assertRejects(() => write, LimitError)).code, code);
const assertRefused = async (write: Promise<unknown>, code: string) =>
  assertEquals((await assertRejects(() => write, AuthorizationError)).code, code);
const own = ({ client }: Person, space: string, id: string) =>
  client.cell(space, id, { scope: "user" });

Deno.test("a reader keeps their own documents and collections, and writes nothing shared", async () => {
  await using world = await World.shared("READ");
  const { alice, bob, bob: { client }, space } = world;
  await own(bob, space, "prefs").set({ theme: "dark" });
  await client.cell<number>(space, "tab", { scope: "session" }).update((n = 0) => n + 1);
  const stars = client.collection<{ n: number }>(space, "stars", { scope: "user" });
  for (const n of [2, 1, 3]) await stars.add({ n });
  const { items } = await stars.query({ where: { n: { gt: 1 } } }).get({ fresh: true });
  assertEquals(items.map(({ value }) => value.n), [2, 3]);
  await assertRefused(
    client.transact(space, (tx) => {
      tx.cell("prefs", { scope: "user" }).delete();
      tx.cell("shared").set(1);
    }),
    "level",
  );
  assertEquals(await own(bob, space, "prefs").get({ fresh: true }), { theme: "dark" });
  assertEquals(await own(alice, space, "prefs").get(), undefined);
});

Deno.test('a group gives a reader their own documents, and "*" does not', async () => {
  await using world = await World.shared("READ");
  const { alice: { client }, bob, space } = world;
  const grants = { [`group:${space}`]: "READ", "*": "READ" } as const;
  const project = await client.createSpace({ parent: space, grants });
  await own(bob, project, "prefs").set(1);
  await assertRefused(own(await world.join("carol"), project, "prefs").set(1), "level");
});

Deno.test("a reader's allowance is exact, within a batch and after a restart", async () => {
  await using world = await World.shared("READ", { limits });
  const { bob, space } = world;
  const overhead = `${bob.did} user:a""`.length;
  const fill = (id: string, bytes: number) => own(bob, space, id).set(text(bytes - overhead));
  await Promise.all([fill("a", 1_200), assertOver(fill("b", 801)), fill("c", 800)]);
  await world.restart();
  await assertOver(fill("c", 801));
  await assertOver(bob.client.cell(space, "tab", { scope: "session" }).set(1));
  await Promise.all([own(bob, space, "a").delete(), fill("c", MAX)]);
});

Deno.test("a lowered writer who is over the allowance can only shrink, from the same batch on", async () => {
  await using world = await World.shared("OWNER", { limits });
  const { bob, space } = world;
  const hoard = own(bob, space, "hoard");
  await hoard.set(text(5_000));
  await Promise.all([
    bob.client.grantSpaceAccess(space, bob.did, "READ"),
    assertOver(hoard.set(text(5_001))),
  ]);
  await hoard.set(text(4_000));
  await hoard.delete();
  await hoard.set("small");
});

Deno.test("what a reader adds or deletes neither takes nor makes room for writers", async () => {
  await using world = await World.shared("WRITE", { limits: { ...limits, spaceBytes: 10_000 } });
  const { alice: { client }, bob, space } = world;
  await own(bob, space, "hoard").set(text(6_000));
  await client.grantSpaceAccess(space, bob.did, "READ");
  await client.cell(space, "a").set(text(8_000));
  await own(bob, space, "hoard").delete();
  await assertOver(client.cell(space, "b").set(text(3_000)), "spaceBytes");
  await own(bob, space, "hoard").set(text(1_800));
  await client.cell(space, "b").set(text(1_000));
});

const Shop = pattern(
  {
    name: "shop",
    state: z.object({ sold: z.number().default(0) }),
    user: z.object({ credit: z.number().default(0) }),
  },
  (state, { user }) => ({
    sold: state.key("sold"),
    topUp: handler(() => user.key("credit").increment()),
    buy: handler(() => {
      if (user.key("credit").get() > 0) state.key("sold").increment();
    }),
  }),
);

Deno.test("a reader's unserved handler may write their own state, and no other", async () => {
  await using world = new World();
  world.patterns = [Shop];
  const [alice, bob] = [await world.join("alice"), await world.join("bob")];
  const space = await alice.client.createSpace({ grants: { [bob.did]: "READ" } });
  await alice.client.createPiece(space, Shop, { id: "root" });
  const { handlers } = bob.client.piece<typeof Shop>(space);
  await handlers.topUp();
  assertEquals(await own(bob, space, "root").get({ fresh: true }), { credit: 1 });
  await assertRefused(handlers.buy(), "level");
});

async function servedShop() {
  const world = new World({ limits });
  world.serve([Shop]);
  const [alice, bob] = [await world.join("alice"), await world.join("bob")];
  const space = await alice.client.createSpace({ grants: { [bob.did]: "READ" } });
  return Object.assign(world, { alice, bob, space });
}

Deno.test("a reader can neither take a served piece's id nor set up its state", async () => {
  await using world = await servedShop();
  const { alice, bob, space } = world;
  await own(bob, space, "root").set({ credit: 99 });
  const { outputs } = await alice.client.createPiece(space, Shop, { id: "root" });
  await assertRefused(own(bob, space, "root").set({ credit: 100 }), "served");
  await alice.client.grantSpaceAccess(space, bob.did, "WRITE");
  const { handlers } = bob.client.piece<typeof Shop>(space);
  await assertRefused(handlers.buy(), "served");
  await assertRefused(handlers.topUp(), "served");
  assertEquals(await outputs.sold.get({ fresh: true }), 0);

  await own(bob, space, "root").delete();
  await handlers.topUp();
  await handlers.buy();
  assertEquals(await outputs.sold.get({ fresh: true }), 1);
  await assertRefused(own(bob, space, "root").delete(), "served");
});

Deno.test("a reader leaves nothing on a server that runs patterns once their documents are deleted", async () => {
  await using world = await servedShop();
  const { bob, space } = world;
  for (let i = 0; i < 40; i++) {
    await own(bob, space, `id ${i}`).set(1);
    await Promise.all([own(bob, space, `id ${i}`).delete(), own(bob, space, `no ${i}`).delete()]);
  }
  // The marker of a document counts too.
  const room = MAX - `${bob.did} user:a""`.length - `${bob.did} !user atrue`.length;
  await assertOver(own(bob, space, "a").set(text(room + 1)));
  await own(bob, space, "a").set(text(room));
  await world.alice.client.createPiece(space, Shop, { id: "no 0" });
});
