import { assertEquals } from "@std/assert";
import { MemoryServer } from "../../storage/server/memory_server.ts";
import { DEFAULT_SETTINGS } from "../../storage/endpoint/settings.ts";
import { SqliteStore } from "../../storage/server/store/sqlite/sqlite_store.ts";
import { ManualClock, turn } from "../support/manual_clock.ts";

Deno.test("after a slow round, the next lets enough turns pass for the sockets to be read", async () => {
  const clock = new ManualClock(0);
  let turns = 0;
  const server = new MemoryServer({
    store: SqliteStore.open(":memory:", clock),
    settings: DEFAULT_SETTINGS,
    clock,
    defer: (job) => (turns++, queueMicrotask(job)),
  });
  const turnsAfter = async (milliseconds: number) => {
    await turn();
    await server.tasks.add(() => Promise.resolve(clock.skew += milliseconds));
    const before = turns;
    return await server.tasks.add(() => Promise.resolve(turns - before));
  };
  assertEquals([await turnsAfter(0.25), await turnsAfter(3)], [1, 62]);
  await server.close();
});
