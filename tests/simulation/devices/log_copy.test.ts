import { assertEquals } from "@std/assert";
import { keptLaptop } from "../../offline/kept_laptop.ts";
import { agreesWithLog } from "./log_copy.ts";

const log = ["alice 1", "alice 2", "bob 1", "bob 2", "alice 3"];
const agrees = (copy: string[], isStale: boolean) =>
  agreesWithLog(copy, { log, isStale, isOwn: (token) => token.startsWith("bob") });

Deno.test("a kept copy takes its device's write without another's before it, and is stale", async () => {
  await using world = await keptLaptop();
  const { alice, bob, space } = world;
  await alice.client.cell(space, "log").set(["alice 1"]);
  await bob.client.cell(space, "log").get({ fresh: true });
  await world.quit(bob);
  await alice.client.cell<string[]>(space, "log").push("alice 2");
  const writer = await world.online();
  await writer.client.cell<string[]>(space, "log").push("bob 1");
  await world.quit(writer);

  const cell = (await world.offline()).client.cell<string[]>(space, "log");
  cell.subscribe(() => {});
  const copy = await cell.get();
  assertEquals([copy, cell.state.status === "ready" && cell.state.stale], [
    ["alice 1", "bob 1"],
    true,
  ]);
  assertEquals([agrees(copy!, true), agrees(copy!, false)], [true, false]);
});

Deno.test("a stale copy may not skip to another's write, or reorder, repeat or invent its own", () => {
  const copies = [["bob 1", "alice 3"], ["bob 2", "bob 1"], ["bob 1", "bob 1"], ["bob 3"]];
  assertEquals(copies.filter((copy) => agrees(["alice 1", ...copy], true)), []);
});
