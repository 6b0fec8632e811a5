import { assertEquals, assertRejects } from "@std/assert";
import * as z from "zod";
import { ValidationError } from "../../mod.ts";
import { collection, computed, handler, pattern } from "../../runner/builder/mod.ts";
import { record, shown } from "../support/observe.ts";
import { Issue, MINE, tracker } from "./support.ts";

const Overview = pattern({ name: "overview", state: z.object({}) }, () => {
  const issues = collection("issues", { schema: Issue, of: "subtree" });
  const page = computed(() => issues.query({ ...MINE, limit: 2 }));
  const total = computed(() => issues.count({ where: MINE.where }));
  return {
    dues: computed(() => page.get()?.items.map(({ value }) => value.due)),
    spaces: computed(() => page.get()?.items.map(({ space }) => space)),
    total,
    more: handler(() => page.get()?.more(), { needs: "READ" }),
    peek: handler(() => issues.query()?.items.length, { needs: "READ" }),
    pry: handler(() => [page.get()?.items, page.get()?.next], { needs: "READ" }),
    tally: handler(() => total.get(), { needs: "READ" }),
  };
});

async function overview(where: "on the client" | "served") {
  const world = await tracker({ projects: 5, issues: 2 });
  world.patterns = [Overview];
  if (where === "served") world.serve([Overview]);
  const [alice, bob] = [await world.join("alice"), await world.join("bob")];
  await alice.client.grantSpaceAccess(world.org, bob.did, "READ");
  const { id } = await alice.client.createPiece(world.org, Overview);
  await world.clock.advance(10_000);
  return Object.assign(world, {
    alice,
    bob,
    piece: bob.client.piece<typeof Overview>(world.org, id),
  });
}

for (const where of ["on the client", "served"] as const) {
  Deno.test(`a computation shows the items and the count of its space's subtree, ${where}`, async () => {
    await using world = await overview(where);
    const { alice, bob, projects, piece: { outputs, handlers } } = world;
    const states = record(outputs.dues);
    record(outputs.total);
    assertEquals(await outputs.spaces.get(), projects.slice(0, 2));
    assertEquals(await outputs.total.get(), 5);
    await bob.link.unplug();
    const adding = bob.client.collection(projects[4], "issues").add({ due: 5 });
    await world.idle();
    assertEquals([shown(outputs.dues), shown(outputs.total)], [[0, 5], 6]);
    bob.link.blocked = false;
    await world.clock.advance(30_000);
    await adding;
    await handlers.more();
    await world.idle();
    await alice.client.revokeSpaceAccess(projects[0], bob.did);
    await world.idle();
    const lists = states.map((state) => `${shown({ state })}`);
    assertEquals(lists.filter((list, i) => list !== lists[i - 1]), [
      "loading",
      "0,10",
      "0,5",
      "0,5,10,20",
      "5,10,20",
      "5,10,20,30",
    ]);
    assertEquals(shown(outputs.total), 5);
    for (const read of [handlers.peek, handlers.pry, handlers.tally]) {
      await assertRejects(() => read(), ValidationError, "can't read across spaces");
    }
  });
}
