import { assertEquals } from "@std/assert";
import * as z from "zod";
import { StoreError } from "../../mod.ts";
import { didOf } from "../support/keys.ts";
import { track } from "../support/observe.ts";
import type { Person } from "../support/world.ts";
import { laptop } from "./laptop.ts";

const failures = ({ client }: Person) =>
  client.failedWrites.state.map(({ error, input }) => [input.kind, error.code, error.outcome]);

/** A tab has gone, and left a write of "old" on the device. */
async function abandoned() {
  const world = await laptop();
  await world.bob.link.unplug();
  world.bob.client.cell<string[]>(world.space, "log").push("old");
  await world.bob.client.persisted();
  await world.kill(world.bob);
  return world;
}

Deno.test("a full store does not keep an earlier tab's write, or those behind it, from the server", async () => {
  await using world = await abandoned();
  world.laptop.failure = new StoreError("The disk is full", { code: "full" });
  const next = await world.openTab();
  const write = track(next.client.cell<string[]>(world.space, "log").push("new"));
  await world.clock.advance(3_000);
  assertEquals([write.status, await world.stored("log")], ["resolved", ["old", "new"]]);
  await world.kill(next);

  world.laptop.failure = undefined;
  const third = await world.openTab();
  await world.clock.advance(1_000);
  assertEquals([await world.stored("log"), world.outbox(), failures(third)], [
    ["old", "new"],
    [],
    [],
  ]);
});

Deno.test("a damaged store does not hold a tab's writes behind those that it can't adopt", async () => {
  await using world = await abandoned();
  const next = await world.openOffline();
  const write = track(next.client.cell<string[]>(world.space, "log").push("new"));
  await next.client.persisted();
  world.laptop.rows.set("outbox/other/1", "{");
  await next.link.plugIn();
  await world.clock.advance(3_000);
  assertEquals([next.client.device.state.error?.code, write.status], ["damaged", "resolved"]);
});

Deno.test("a write that the next tab delivers is not called rejected when its client is cut off", async () => {
  await using world = await laptop();
  const { bob, space } = world;
  await bob.link.unplug();
  const schema = z.object({ title: z.string() });
  const write = track(bob.client.cell(space, "unseen", { schema }).key("title").set("later"));
  await bob.client.persisted();
  await world.kill(bob);
  await world.openTab();
  await world.clock.advance(1_000);
  assertEquals([write.error.outcome, await world.stored("unseen")], ["unknown", {
    title: "later",
  }]);
});

Deno.test("a write that is made inside a transaction's function lands after it", async () => {
  await using world = await laptop();
  const { bob, space } = world;
  const log = bob.client.cell<string[]>(space, "log");
  await log.set([]);
  await log.get();
  const writes = [track<unknown>(bob.client.cell<string>(space, "unseen").update(() => "first"))];
  let inner: Promise<unknown> | undefined;
  writes.push(track<unknown>(log.update((items) => {
    inner ??= bob.client.cell(space, "note").set("inner");
    return [...items!, "outer"];
  })));
  writes.push(track(inner!));
  await world.clock.advance(1_000);
  assertEquals(writes.map(({ error }) => error?.message), [undefined, undefined, undefined]);
  assertEquals([await world.stored("log"), await world.stored("note")], [["outer"], "inner"]);
});

for (const seconds of [5, 15]) {
  Deno.test(`a kept grant or deletion is delivered only within timing.offline (${seconds} s of 10)`, async () => {
    await using world = await laptop();
    const { alice, bob, space } = world;
    world.options = { timing: { offline: 10_000 } };
    await world.restart();
    await world.clock.advance(5_000);
    const own = await bob.client.createSpace({ grants: { [alice.did]: "READ" } });
    await alice.client.grantSpaceAccess(space, bob.did, "OWNER");
    await alice.client.grantSpaceAccess(space, didOf("dave"), "READ");
    await bob.link.unplug();
    track(bob.client.grantSpaceAccess(space, didOf("carol"), "WRITE"));
    track(bob.client.revokeSpaceAccess(space, didOf("dave")));
    track(bob.client.cell(space, "note").set("late"));
    track(bob.client.deleteSpace(own));
    await bob.client.persisted();
    await world.kill(bob);
    await world.clock.advance(seconds * 1_000);

    const next = await world.openTab();
    await world.clock.advance(2_000);
    const { principals } = (await alice.client.spaceMembers(space).get())!;
    assertEquals(
      [didOf("carol") in principals, didOf("dave") in principals, await world.stored("note")],
      [seconds < 10, false, "late"],
    );
    assertEquals(
      failures(next),
      seconds < 10
        ? []
        : [["grant", "expired", "rejected"], ["deleteSpace", "expired", "rejected"]],
    );
  });
}
