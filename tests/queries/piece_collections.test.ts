import { assertEquals, assertRejects, assertThrows } from "@std/assert";
import * as z from "zod";
import { AuthorizationError, type Page, ValidationError } from "../../mod.ts";
import { startTest } from "../../host/testing/mod.ts";
import { collection, handler, pattern } from "../../runner/builder/mod.ts";
import { World } from "../support/world.ts";

const Issue = z.object({
  n: z.number(),
  status: z.string().default("open"),
  note: z.string().optional(),
});
const Tracker = pattern({ name: "tracker", state: z.object({}) }, () => {
  const issues = collection("issues", { schema: Issue });
  const drafts = collection("drafts", { schema: Issue, scope: "user" });
  return {
    issues,
    drafts,
    shared: collection("backlog", { schema: Issue, of: "space" }),
    file: handler((numbers: number[]) => numbers.map((n) => issues.add({ n }))),
    draft: handler((n: number) => drafts.add({ n })),
  };
});

const PLACES = ["on the client", "served", "served, with an optimistic run"] as const;

async function tracker(where: typeof PLACES[number]) {
  const world = new World();
  if (where !== "served") world.patterns = [Tracker];
  if (where !== "on the client") world.serve([Tracker]);
  const [alice, bob] = [await world.join("alice"), await world.join("bob")];
  const space = await alice.client.createSpace({ grants: { [bob.did]: "WRITE" } });
  const hers = await alice.client.createPiece<typeof Tracker>(space, "tracker", { id: "root" });
  return Object.assign(world, {
    alice,
    bob,
    space,
    hers,
    his: bob.client.piece<typeof Tracker>(space),
  });
}

const numbers = ({ items }: Page<{ n: number }>) => items.map(({ value }) => value.n);

for (const where of PLACES) {
  Deno.test(`a piece's collection is live, grows, is purged and heals: ${where}`, async () => {
    await using world = await tracker(where);
    const { alice, bob, space, hers, his } = world;
    const [id] = await hers.handlers.file([2, 3, 4, 5]);
    const list = his.collections.issues.query({ orderBy: "n", limit: 2 });
    const shown: string[] = [];
    list.subscribe((state) => {
      const text = state.status === "ready" ? numbers(state.value).join("") : state.status;
      if (text !== shown.at(-1)) shown.push(text);
    });
    await list.get();
    await list.more();
    await hers.handlers.file([1]);
    await world.idle();
    await list.more();
    await list.more();
    assertEquals(shown, ["loading", "23", "2345", "1234", "12345"]);
    const status: string | undefined = await his.collections.issues.cell(id).key("status").get();
    assertEquals(status, "open");
    assertEquals(await his.collections.issues.cell("none").get(), undefined);

    shown.length = 0;
    await alice.client.revokeSpaceAccess(space, bob.did);
    await world.idle();
    await alice.client.grantSpaceAccess(space, bob.did, "READ");
    await world.idle();
    assertEquals(shown.filter((text) => text !== "loading"), ["denied", "12345"]);
  });

  Deno.test(`a piece's collections have the pattern's schema, scope and owner: ${where}`, async () => {
    await using world = await tracker(where);
    const { alice, space, hers, his } = world;
    const backlog = alice.client.collection(space, "backlog");
    await Promise.all([
      backlog.cell("a").set({ n: 1 }),
      backlog.cell("b").set({ n: "one", status: "open" }),
    ]);
    const page = await his.collections.shared.query({ where: { status: "open" } }).get();
    assertEquals(page.items, [{ id: "a", value: { n: 1, status: "open" } }]);
    assertEquals(page.invalid?.map(({ id }) => id), ["b"]);
    const id = await his.collections.shared.add({ n: 2, note: "soon" });
    const item = his.collections.shared.cell(id);
    await Promise.all([item.key("n").increment(2), item.key("note").set(undefined)]);
    assertEquals(await backlog.cell(id).get({ fresh: true }), { n: 4, status: "open" });
    await assertRejects(() => item.key("n").set("four" as never), ValidationError);

    await hers.handlers.draft(7);
    assertEquals(numbers(await hers.collections.drafts.query().get()), [7]);
    assertEquals(numbers(await his.collections.drafts.query().get()), []);
  });

  Deno.test(`a piece's own collection is read-only only where it is served: ${where}`, async () => {
    await using world = await tracker(where);
    const { handlers, collections: { issues, drafts } } = world.his;
    const [first, second] = await handlers.file([1, 2]);
    const writes = [
      () => issues.add({ n: 3 }),
      () => drafts.add({ n: 3 }),
      () => issues.cell(first).key("n").set(0),
      () => issues.cell(second).delete(),
    ];
    for (const write of writes) {
      if (where === "on the client") await write();
      else {assertEquals(
          (await assertRejects(write, AuthorizationError, "read-only")).code,
          "served",
        );}
    }
    const page = await world.hers.collections.issues.query({ orderBy: "n" }).get({ fresh: true });
    assertEquals(numbers(page), where === "on the client" ? [0, 3] : [1, 2]);
  });
}

for (const served of [false, true]) {
  Deno.test(`a misspelt collection fails, and names those that there are (served: ${served})`, async () => {
    await using test = await startTest({ patterns: [Tracker], served });
    const { collections, outputs } = await test.participants.user.createPiece(test.space, Tracker);
    // @ts-expect-error The pattern has no such collection.
    const typo: typeof collections.issues = collections.isues;
    const message = 'no collection "isues": it has "issues", "drafts", "shared"';
    await assertRejects(() => typo.query().get(), ValidationError, message);
    await assertRejects(() => typo.cell("a").get(), ValidationError, message);
    await assertRejects(() => typo.add({ n: 1 }), ValidationError, message);
    // @ts-expect-error A collection is not among the values.
    await assertRejects(() => outputs.issues.get(), ValidationError, 'no value "issues"');
    assertThrows(() => collections.issues.query({ where: { n: undefined } }), ValidationError);
  });
}
