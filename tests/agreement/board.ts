import * as z from "zod";
import type { CellState, Page, RuntimeClient } from "../../mod.ts";
import { collection, computed, handler, pattern } from "../../runner/builder/mod.ts";
import { World } from "../support/world.ts";

export const Task = z.object({ rank: z.number(), done: z.boolean().default(false) });
type Task = z.output<typeof Task>;

const State = z.object({ log: z.array(z.unknown()).default([]), n: z.number().default(0) });

/** Keeps its tasks in the space's own collection, which the host can also query and write. */
export const Board = pattern({ name: "board", state: State }, (state) => {
  const tasks = collection("tasks", { schema: Task, of: "space" });
  const page = computed(() => tasks.query({ orderBy: "rank", limit: 3 }));
  return {
    page,
    ranks: computed(() => page.get()?.items.map(({ value }) => value.rank)),
    more: handler(() => page.get()?.more()),
    add: handler((rank: number) => tasks.add({ rank })),
    finish: handler((id: string) => tasks.cell(id).key("done").set(true)),
    /** It reads, so another's write to the state makes it conflict. */
    note: handler((entry: unknown) => {
      state.key("n").get();
      state.key("log").push(entry);
    }),
    remove: handler((index: number) => state.key("log").key(index).delete()),
  };
});

export const ranksOf = ({ state }: { state: CellState<Page<Task>> }) =>
  state.status === "ready" ? state.value.items.map(({ value }) => value.rank) : state.status;

export const isPending = ({ state }: { state: CellState<unknown> }) =>
  "pending" in state && state.pending;

/** Alice and Bob share a board whose tasks `t0`, `t1` and so on have the ranks 0, 10 and so on. */
export async function board(
  { tasks = 5, served = false, bobHasPattern = true, options = {} as World["options"] } = {},
) {
  const world = new World(options);
  world.patterns = [Board];
  if (served) world.serve([Board]);
  const alice = await world.join("alice");
  if (!bobHasPattern) world.patterns = [];
  const bob = await world.join("bob");
  const space = await alice.client.createSpace({ grants: { [bob.did]: "WRITE" } });
  await alice.client.createPiece(space, Board, { id: "root" });
  const handlesOf = ({ client }: { client: RuntimeClient }) => ({
    tasks: client.collection(space, "tasks", { schema: Task }),
    piece: client.piece<typeof Board>(space),
    state: client.cell<z.input<typeof State>>(space, "root"),
  });
  const [hers, his] = [handlesOf(alice), handlesOf(bob)];
  await Promise.all(
    Array.from(
      { length: tasks },
      (_, i) => hers.tasks.cell(`t${i}`).set({ rank: 10 * i, done: false }),
    ),
  );
  return Object.assign(world, { alice, bob, space, hers, his });
}
