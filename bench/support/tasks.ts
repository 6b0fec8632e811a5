import type { DID, RuntimeClient } from "../../mod.ts";

export type Task = { title: string; owner: number; rank: number; done: boolean };

/** Ranks are scattered, so the order of ids says nothing of an index by rank. */
export const task = (i: number): Task => ({
  title: `Task ${i}`,
  owner: i % 1_000,
  rank: i * 7_919 % 200_003,
  done: i % 2 === 0,
});

/** Puts `count` tasks in the space's collection `tasks`. */
export async function addTasks(client: RuntimeClient, space: DID, count: number): Promise<void> {
  const tasks = client.collection<Task>(space, "tasks");
  let made = 0;
  await Promise.all(Array.from({ length: 1_000 }, async () => {
    while (made < count) await tasks.add(task(made++));
  }));
}
