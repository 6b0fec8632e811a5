import { assertEquals, assertLess } from "@std/assert";
import * as z from "zod";
import type { ServeOptions } from "../../host/server/options.ts";
import { watchdog } from "../../host/server/watchdog.ts";
import { collection, handler, pattern } from "../../runner/builder/mod.ts";
import { track } from "../support/observe.ts";
import { World } from "../support/world.ts";

const CALLS = 12;
const each = <T>(make: (i: number) => T): T[] => Array.from({ length: CALLS }, (_, i) => make(i));

/** A served piece over items "0", "1" and so on, each of which names the one `CALLS` further on. */
async function chained(options?: ServeOptions, padding = "") {
  const runs = { count: 0 };
  const Chain = pattern({ name: "chain", state: z.object({}) }, () => {
    const items = collection<{ next: string; marks: number }>("items", { of: "space" });
    const mark = (id: string) => items.cell(id).key("marks").increment();
    return {
      /** Marks the item at the end of so many hops. */
      walk: handler(({ from, hops }: { from: string; hops: number }) => {
        runs.count++;
        for (; hops > 0; hops--) from = items.cell(from).get()!.next;
        mark(from);
        return from;
      }),
      pair: handler((ids: string[]) => {
        runs.count++;
        return ids.map((id) => items.cell(id)).map((cell) => cell.get()!.next);
      }),
      mark: handler(mark),
      /** Returns only if item "0" has been marked, or has yet to load. */
      insist: handler(() => {
        if (items.cell("0").get()?.marks !== 0) return;
        Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0);
      }),
      markBoth: handler((id: string) => void [id, "0"].forEach(mark)),
    };
  });
  const world = await World.shared("WRITE", options);
  const { space, alice, bob } = world;
  await alice.client.transact(space, (tx) => {
    for (let i = 0; i < 4 * CALLS; i++) {
      tx.item("items", `${i}`).set({ next: `${i + CALLS}`, marks: 0, padding });
    }
  });
  world.watchdog = (job) => watchdog(job, 400);
  world.serve([Chain]);
  await world.clock.advance(10_000);
  const { id, handlers: hers } = await alice.client.createPiece<typeof Chain>(space, "chain");
  const his = bob.client.piece<typeof Chain>(space, id).handlers;
  await Promise.all([hers.pair([]), his.pair([])]);
  /** The runtime's requests of one type, from now on. */
  const requests = (type: string) => {
    const { scope } = world.runtimeThread!;
    const [post, counted] = [scope.postMessage, { count: 0 }];
    scope.postMessage = (message) => {
      counted.count += String(message).split(`\\"type\\":\\"${type}\\"`).length - 1;
      post.call(scope, message);
    };
    return counted;
  };
  runs.count = 0;
  return Object.assign(world, { hers, his, runs, requests });
}

Deno.test("queued events load their documents together, a round trip for each hop", async () => {
  await using world = await chained();
  const [loads, commits] = [world.requests("watch"), world.requests("commit")];
  const ends = await Promise.all(each((i) => world.hers.walk({ from: `${i}`, hops: 2 })));
  assertEquals(ends, each((i) => `${i + 2 * CALLS}`));
  assertEquals([loads.count, commits.count, world.runs.count], [3, 1, 4 * CALLS]);
});

Deno.test("the items for which a handler has made cells load with the first that it reads", async () => {
  await using world = await chained();
  const loads = world.requests("watch");
  assertEquals(await world.hers.pair(["1", "2", "3"]), ["13", "14", "15"]);
  assertEquals([loads.count, world.runs.count], [1, 2]);
});

Deno.test("an event that throws does not keep those around it from sharing commits", async () => {
  await using world = await chained();
  await world.hers.pair(["1", "absent"]).catch(() => {});
  const commits = world.requests("commit");
  const calls = each((i) => track(world.hers.pair([i === 5 ? "absent" : "1"])));
  await world.idle();
  assertEquals(calls.map(({ status }) => status), each((i) => i === 5 ? "rejected" : "resolved"));
  assertEquals(commits.count, 3);
});

Deno.test("a handler that loops only when it runs out of turn does not fail", async () => {
  await using world = await chained();
  await world.hers.pair(["0"]);
  const calls = [world.hers.markBoth("1"), world.hers.insist()].map(track);
  await world.clock.advance(100);
  assertEquals(calls.map(({ status }) => status), ["resolved", "resolved"]);
  assertEquals(world.log.filter(({ event }) => event === "pattern.stopped").length, 1);
});

for (
  const [bound, options, padding] of [
    ["watches", { limits: { watchesPerConnection: 32 } }, ""],
    ["bytes", { cacheBytes: 3 * 16 * 11_500 }, "x".repeat(10_000)],
  ] as const
) {
  Deno.test(`loaded documents stay within a bound on ${bound}, which the heaviest sender pays for`, async () => {
    await using world = await chained(options, padding);
    await world.his.mark("0");
    const before = world.server!.stats.watches;
    for (let i = 1; i < 4 * CALLS; i++) await world.hers.mark(`${i}`);
    await world.idle();
    assertLess(before + 8, world.server!.stats.watches);
    assertLess(world.server!.stats.watches, before + 17);
    const loads = world.requests("watch");
    await world.his.mark("0");
    await world.his.mark(`${4 * CALLS - 1}`);
    const [again, dropped] = [loads.count, world.requests("watch")];
    await world.his.mark("1");
    assertEquals([again, dropped.count], [0, 1]);
  });
}
