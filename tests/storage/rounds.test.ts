import { assertEquals } from "@std/assert";
import { MemoryServer } from "../../storage/server/memory_server.ts";
import { DEFAULT_SETTINGS } from "../../storage/endpoint/settings.ts";
import { SqliteStore } from "../../storage/server/store/sqlite/sqlite_store.ts";
import { ManualClock, turn } from "../support/manual_clock.ts";

Deno.test("a run of slow tasks pauses for a timer, so that the sockets are read", async () => {
  const clock = new ManualClock(0);
  const store = SqliteStore.open(":memory:", clock);
  const server = new MemoryServer({
    store,
    settings: DEFAULT_SETTINGS,
    clock,
    defer: queueMicrotask,
  });
  const doneWithoutTimers = async (milliseconds: number) => {
    let done = 0;
    const task = () => Promise.resolve(void (done++, clock.skew += milliseconds));
    for (let i = 0; i < 5; i++) server.tasks.add(task);
    await turn();
    const before = done;
    await clock.advance(10);
    return [before, done];
  };
  assertEquals(await doneWithoutTimers(3), [4, 5]);
  // With two clients it pauses sooner.
  for (const connection of [{}, {}]) server.parts.rounds.heard(connection);
  assertEquals([await doneWithoutTimers(0.25), await doneWithoutTimers(3)], [[5, 5], [1, 5]]);
  await server.close();
});
