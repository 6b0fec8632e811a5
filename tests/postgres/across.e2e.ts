import { assertEquals } from "@std/assert";
import type { CellState, SubtreePage } from "../../mod.ts";
import { signIn } from "../http/site.ts";
import { join, postgresForFile, soon, startSite, when } from "./support.ts";

const postgres = await postgresForFile();

const shows = (ranks: number[]) => (state: CellState<SubtreePage<{ rank: number }>>) =>
  state.status === "ready" && !state.pending &&
  `${state.value.items.map(({ value }) => value.rank)}` === `${ranks}`;

Deno.test("a guest's query across spaces reaches its tree's server through a router", async () => {
  await using site = await startSite(postgres, 2);
  await using alice = await join(site.url, "alice");
  await using bob = await join(site.url, "bob");
  const grants = { [bob.client.principal]: "READ" } as const;
  for (let tree = 0; tree < 4; tree++) {
    const under = await alice.client.createSpace();
    const projects = [];
    for (let p = 0; p < 3; p++) {
      projects.push(await alice.client.createSpace({ parent: under, grants }));
      await alice.client.transact(projects[p], (tx) => {
        for (let i = 0; i < 12; i++) tx.item("tasks", `t${i}`).set({ rank: 10 * i + p });
      });
    }
    const tasks = bob.client.collection<{ rank: number }>({ under }, "tasks");
    const list = tasks.query({ orderBy: "rank", limit: 4 });
    await when(list, shows([0, 1, 2, 10]));
    await alice.client.revokeSpaceAccess(projects[0], bob.client.principal);
    await when(list, shows([1, 2, 11, 12]));
    assertEquals(await soon(tasks.count().get()), 24);
    const caller = await signIn(site.url.replace(/^ws/, "http"), "bob");
    assertEquals(await caller.read(`/api/spaces/${under}/subtree/collections/tasks/count`), {
      count: 24,
    });
  }
});
