import { assertEquals } from "@std/assert";
import * as z from "zod";
import { computed, handler, pattern } from "../../runner/builder/mod.ts";
import { shown, track } from "../support/observe.ts";
import { World } from "../support/world.ts";

const State = z.object({ log: z.array(z.string()).default([]) });
const Log = pattern({ name: "log", state: State }, (state) => ({
  all: computed(() => state.key("log").get()),
  add: handler((entry: string) => state.key("log").push(entry)),
}));

Deno.test("behind a write that waits, an update shows after an earlier handler in every handle", async () => {
  await using world = new World();
  world.patterns = [Log];
  const { client, link } = await world.join("alice");
  const space = await client.createSpace();
  await client.createPiece(space, Log, { id: "root", state: { log: ["a"] } });
  const log = client.cell<z.output<typeof State>>(space, "root").key("log");
  const { handlers, outputs } = client.piece<typeof Log>(space);
  [log, outputs.all].forEach((live) => live.subscribe(() => {}));
  await world.idle();
  await link.unplug();
  track(client.transact(space, (tx) => tx.cell("not loaded").get()));
  track(handlers.add("b"));
  track(log.update((entries) => [...entries!, "c"]));
  await world.idle();
  assertEquals([shown(log), shown(outputs.all)], [["a", "b", "c"], ["a", "b", "c"]]);
});
