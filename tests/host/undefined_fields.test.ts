import { assertEquals, assertRejects, assertThrows } from "@std/assert";
import * as z from "zod";
import { ValidationError } from "../../mod.ts";
import { collection, handler, pattern } from "../../runner/builder/mod.ts";
import { startTest } from "../../host/testing/mod.ts";
import { World } from "../support/world.ts";

const Task = z.object({ title: z.string(), due: z.number().optional() });
const undated = { title: "a", due: undefined };

for (const schema of [Task, undefined]) {
  Deno.test(`an undefined field is left out of the host's writes, ${schema ? "with" : "without"} a schema`, async () => {
    await using world = await World.shared();
    const { alice: { client }, bob, space } = world;
    const task = client.cell<z.infer<typeof Task>>(space, "task", { schema });
    const writes = [
      () => task.set(undated),
      () => task.update(() => undated),
      () => task.key("due").set(undefined),
      () => task.key("due").update(() => undefined),
      () => client.transact(space, (tx) => tx.cell("task", { schema }).set(undated)),
      () => client.transact(space, (tx) => tx.cell("task").key("due").set(undefined)),
    ];
    for (const write of writes) {
      await task.set({ title: "a", due: 1 });
      await write();
      assertEquals(await bob.client.cell(space, "task").get({ fresh: true }), { title: "a" });
      assertEquals(Object.keys((await task.get())!), ["title"]);
    }
    const tasks = client.collection(space, "tasks", { schema });
    assertEquals(await tasks.cell(await tasks.add(undated)).get(), { title: "a" });
  });
}

Deno.test("undefined is refused as a document, an item, a required field, a filter and a grant", async () => {
  await using world = await World.shared();
  const { alice: { client }, bob, space } = world;
  const cell = client.cell(space, "list");
  await cell.set([1]);
  const task = client.cell(space, "task", { schema: Task });
  await task.set(undated);
  for (
    const write of [
      () => cell.set(undefined),
      () => cell.update(() => undefined),
      () => cell.set([undefined]),
      () => cell.push(undefined),
      () => cell.key(0).set(undefined),
      () => task.key("title").set(undefined as never),
      () => client.createSpace({ grants: { "*": "WRITE", [bob.did]: undefined as never } }),
    ]
  ) await assertRejects(write, ValidationError);
  assertEquals(await cell.get(), [1]);
  for (const due of [undefined, { lt: undefined }, { gt: 1, lt: undefined }, { in: [undefined] }]) {
    const query = { where: { due } } as never;
    assertThrows(() => client.collection(space, "tasks").query(query), ValidationError);
  }
});

const options = { name: "planner", state: Task, start: Task, user: z.looseObject({}) };
const Planner = pattern(options, (state, { user }) => {
  const tasks = collection("tasks");
  return {
    state,
    keysOf: handler((event: object) => Object.keys(event)),
    write: handler(() => {
      state.set({ title: "a", due: 1 });
      state.key("due").update(() => undefined);
      user.set(undated);
      return [state.get(), user.get(), tasks.cell(tasks.add(undated)).get()];
    }),
  };
});

for (const served of [false, true]) {
  Deno.test(`an undefined field is left out of first states, events and handlers' writes (served: ${served})`, async () => {
    await using test = await startTest({ patterns: [Planner], served });
    const { user } = test.participants;
    const { handlers, outputs } = await user.createPiece(test.space, Planner, { state: undated });
    assertEquals(await outputs.state.get(), { title: "a" } as unknown);
    assertEquals(await handlers.keysOf(undated), ["title"]);
    assertEquals(await handlers.write(), Array(3).fill({ title: "a" }));
  });
}
