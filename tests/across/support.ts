import * as z from "zod";
import type { CellState, DID, SubtreePage } from "../../mod.ts";
import { World } from "../support/world.ts";

export const Issue = z.object({
  due: z.number(),
  assignee: z.string().default("bob"),
  title: z.string().optional(),
});
export type Issue = z.output<typeof Issue>;

export const MINE = { where: { assignee: "bob" }, orderBy: "due", limit: 4 } as const;

export const duesOf = (state: CellState<SubtreePage<Issue>>) =>
  state.status === "ready" ? state.value.items.map(({ value }) => value.due) : state.status;

/**
 * Alice's organisation, in whose projects Bob is a guest. Project `p` has issues that are due at `10 * p` and
 * every 100 after that, of which every other is Bob's. The ids are the same in each project.
 */
export async function tracker(
  { projects: count = 6, issues = 20 } = {},
  ...options: ConstructorParameters<typeof World>
) {
  const world = new World(...options);
  const [alice, bob] = [await world.join("alice"), await world.join("bob")];
  const org = await alice.client.createSpace();
  const project = async (
    dues: readonly number[],
    grants = { [bob.did]: "WRITE" } as object,
    parent = org,
  ) => {
    const space = await alice.client.createSpace({ parent, grants: grants as never });
    await alice.client.transact(space, (tx) => {
      for (const [i, due] of dues.entries()) {
        tx.item("issues", `i${i}`).set({ due, assignee: i % 2 ? "carol" : "bob" });
      }
    });
    return space;
  };
  const projects: DID[] = [];
  for (let p = 0; p < count; p++) {
    projects.push(await project(Array.from({ length: issues }, (_, i) => 10 * p + 100 * i)));
  }
  const his = bob.client.collection({ under: org }, "issues", { schema: Issue });
  const cellOf = (who: typeof bob, p: number, id: string) =>
    who.client.collection(projects[p], "issues", { schema: Issue }).cell(id);
  return Object.assign(world, { alice, bob, org, projects, project, his, cellOf });
}
