import { assertEquals } from "@std/assert";
import * as z from "zod";
import { collection, computed, handler, pattern } from "../../runner/builder/mod.ts";
import { record } from "../support/observe.ts";
import { World } from "../support/world.ts";
import { textOf } from "./support.ts";

const Course = pattern({ name: "course", state: z.object({}) }, () => {
  const places = collection("places", { schema: z.object({ day: z.string().default("mon") }) });
  const notes = collection("notes", { scope: "user" });
  return {
    places,
    taken: computed(() => places.count()),
    noted: computed(() => notes.count()),
    note: handler(() => void notes.add("note")),
    enrol: handler((day: string) => places.count({ where: { day } })! < 3 && !!places.add({ day })),
  };
});

for (const where of ["on the client", "served", "served, with an optimistic run"] as const) {
  const course = async () => {
    const world = new World();
    if (where !== "served") world.patterns = [Course];
    if (where !== "on the client") world.serve([Course]);
    const [alice, bob] = [await world.join("alice"), await world.join("bob")];
    const space = await alice.client.createSpace({ grants: { [bob.did]: "WRITE" } });
    const hers = await alice.client.createPiece(space, Course, { id: "root" });
    return Object.assign(world, { alice, hers, his: bob.client.piece<typeof Course>(space) });
  };

  Deno.test(`handlers that go by a count never pass it together, ${where}`, async () => {
    await using world = await course();
    const { hers, his } = world;
    const byDay = his.collections.places.count({ by: "day" });
    for (const live of [byDay, hers.outputs.taken, his.outputs.taken]) record<unknown>(live);
    await world.idle();
    const calls = ["mon", "mon", "tue", "mon"].flatMap((day) =>
      [hers, his].map(({ handlers }) => handlers.enrol(day))
    );
    assertEquals((await Promise.all(calls)).filter(Boolean).length, 5);
    assertEquals(textOf(await byDay.get({ fresh: true })), "mon:3 tue:2");
    assertEquals(await hers.outputs.taken.get({ fresh: true }), 5);
  });

  Deno.test(`a count of a personal collection is its viewer's, ${where}`, async () => {
    await using world = await course();
    await world.hers.handlers.note();
    const noted = [world.hers, world.his].map(({ outputs }) => outputs.noted.get({ fresh: true }));
    assertEquals(await Promise.all(noted), [1, 0]);
  });

  Deno.test(`an item that a handler adds is counted once, ${where}`, async () => {
    await using world = await course();
    const { alice, hers } = world;
    const onHost = alice.client.collection(hers.space, "root:places").count();
    const states = [record(hers.outputs.taken), record(onHost)];
    const values = () =>
      states.map((all) => all.flatMap((it) => it.status === "ready" ? [it.value] : []))
        .map((all) => all.filter((value, i) => value !== all[i - 1]));
    await hers.handlers.enrol("mon");
    await world.idle();
    await alice.link.unplug();
    const enrolled = hers.handlers.enrol("mon");
    await world.idle();
    assertEquals(values().map((all) => all.at(-1)), where === "served" ? [1, 1] : [2, 2]);
    await alice.link.plugIn();
    await enrolled;
    await world.idle();
    assertEquals(values().map((all) => all.filter((value) => value !== 0)), [[1, 2], [1, 2]]);
  });
}
