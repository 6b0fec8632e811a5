import { assertEquals } from "@std/assert";
import { keptLaptop } from "../../offline/kept_laptop.ts";
import type { TestTab } from "../../support/test_device.ts";
import { watchTraffic } from "./traffic.ts";

Deno.test("a jump of the clock excuses one save of the allowance, and no other traffic", async () => {
  await using world = await keptLaptop();
  const { bob, clock, laptop: device, space } = world;
  await clock.advance(1_000);
  const onStored: ((writer: TestTab) => void)[] = [];
  device.onWrite = (writer, step) => step === "after" && onStored.forEach((hear) => hear(writer));
  const watch = (hasClockJumped: boolean) =>
    watchTraffic({ device, tabs: [{ person: bob }], onStored }, { hasClockJumped });
  const jump = () => (bob.clock.skew -= 86_400_000, clock.advance(180_000));

  const [afterJump, withoutJump] = [watch(true), watch(false)];
  await jump();
  assertEquals([afterJump(), withoutJump()], [[], ["a save of the allowance"]]);
  await jump();
  assertEquals(afterJump(), ["a save of the allowance"]);

  const work = watch(true);
  await bob.client.cell(space, "note").set("changed");
  await bob.client.persisted();
  assertEquals(["a change to the store", "commit"].filter((it) => !work().includes(it)), []);
});
