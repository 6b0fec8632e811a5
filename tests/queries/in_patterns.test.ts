import { assertEquals, assertRejects } from "@std/assert";
import * as z from "zod";
import { LimitError, ValidationError } from "../../mod.ts";
import { collection, computed, handler, pattern } from "../../runner/builder/mod.ts";
import { record, shown } from "../support/observe.ts";
import { probed } from "../support/probe.ts";
import { World } from "../support/world.ts";

const Hall = pattern({ name: "hall", state: z.object({}) }, () => {
  const seats = collection<{ seat: number }>("seats", { of: "space" });
  const at = (seat: number) => seats.query({ where: { seat } })?.items;
  return {
    taken: computed(() => [1, 2].map((seat) => at(seat)?.length)),
    book: handler((seat: number) => at(seat)!.length === 0 && !!seats.add({ seat })),
    move: handler(([from, to]: number[]) => {
      const [item] = at(from)!;
      if (!item || at(to)!.length > 0) return false;
      seats.cell(item.id).key("seat").set(to);
      return true;
    }),
    misnamed: handler(() => void collection("final:votes")),
  };
});

async function hall(where: "on the client" | "served" | "served, with an optimistic run") {
  const world = new World({ limits: { queryBytes: 1_000 } });
  if (where !== "served") world.patterns = [Hall];
  if (where !== "on the client") world.serve([Hall]);
  const { client } = await world.join("alice");
  const piece = await client.createPiece(await client.createSpace(), Hall);
  piece.outputs.taken.subscribe(() => {});
  await piece.outputs.taken.get();
  return Object.assign(world, { client, piece, seats: client.collection(piece.space, "seats") });
}

for (const where of ["on the client", "served", "served, with an optimistic run"] as const) {
  Deno.test(`one client's events that query take effect in call order, ${where}`, async () => {
    await using world = await hall(where);
    const { book, move } = world.piece.handlers;
    assertEquals(await Promise.all([book(1), move([1, 2]), book(2)]), [true, true, false]);
  });

  for (const asker of ["handler", "output"]) {
    Deno.test(`the next ${asker} asks again for a query that has failed, ${where}`, async () => {
      await using world = await hall(where);
      const { handlers: { book }, outputs: { taken } } = world.piece;
      const large = ["a", "b"].map((id) => world.seats.cell(id));
      await Promise.all(large.map((cell) => cell.set({ seat: 1, note: "x".repeat(600) })));
      await assertRejects(() => book(1), LimitError);
      await assertRejects(() => taken.get({ fresh: true }), LimitError);
      await Promise.all(large.map((cell) => cell.delete()));
      if (asker === "handler") assertEquals(await book(1), true);
      else assertEquals(await taken.get(), [0, 0]);
    });
  }
}

Deno.test("neither a piece nor its collection can have a name that something else could have", async () => {
  await using world = await hall("on the client");
  await assertRejects(() => world.piece.handlers.misnamed(), ValidationError, `can't have a ":"`);
  const asItem = () => world.client.createPiece(world.piece.space, Hall, { id: "item:seats/a" });
  await assertRejects(asItem, ValidationError, `can't have a "/"`);
});

for (const served of [false, true]) {
  Deno.test(`an output never passes a short page off as whole, ${served ? "served" : "on the client"}`, async () => {
    const first = () =>
      collection<{ rank: number }>("all", { of: "space" }).query({ orderBy: "rank", limit: 1 });
    await using world = await probed({ served, compute: () => first()?.items.map(({ id }) => id) });
    if (served) world.patterns = [];
    const { client } = await world.join("alice");
    const all = client.collection(world.space, "all");
    const put = (rank: number) => all.cell(`i${rank}`).set({ rank });
    await put(0);
    const { value } = client.piece(world.space).outputs;
    const states = record(value);
    await value.get();
    await Promise.all(Array.from({ length: 300 }, (_, i) => put(1 + i)));
    const his = world.bob.client.collection(world.space, "all");
    world.faults.intercept = (_, perform) =>
      new Promise<void>((go) => world.clock.after(5, go)).then(perform);
    for (const id of ["i0", "i1"]) his.cell(id).delete();
    await world.clock.advance(1_000);
    const whole = states.flatMap((state) =>
      state.status === "ready" && !state.stale ? [state.value] : []
    );
    assertEquals(whole, [["i0"], ["i2"]]);
  });
}

Deno.test("an optimistic run sees the optimistic runs before it, so a seat is never shown twice", async () => {
  await using world = await hall("served, with an optimistic run");
  const { handlers: { book }, outputs: { taken } } = world.piece;
  const states = record(taken);
  assertEquals(await Promise.all([book(1), book(1)]), [true, false]);
  assertEquals(new Set(states.map((state) => `${shown({ state })}`)), new Set(["0,0", "1,0"]));
});

Deno.test("a host asks again for a failed query that a pattern is watching too", async () => {
  await using world = await hall("on the client");
  const large = ["a", "b"].map((id) => world.seats.cell(id));
  await Promise.all(large.map((cell) => cell.set({ seat: 1, note: "x".repeat(600) })));
  await Promise.all(large.map((cell) => cell.delete()));
  assertEquals((await world.seats.query({ where: { seat: 1 } }).get()).items, []);
});
