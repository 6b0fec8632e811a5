import { assertEquals, assertRejects } from "@std/assert";
import { StoreError } from "../../mod.ts";
import { patiently } from "../../storage/device/store/store_errors.ts";
import { ManualClock, SleepyClock } from "../support/manual_clock.ts";

async function freeze(time: ManualClock, tab: SleepyClock): Promise<void> {
  tab.sleep();
  await time.advance(60_000);
  tab.wake();
  await time.advance(0);
}

Deno.test("a tab that wakes reads the store's answer, whenever it was frozen", async () => {
  for (const before of [0, 2_500, 4_999]) {
    const time = new ManualClock();
    const tab = new SleepyClock(time);
    const answer = Promise.withResolvers<string>();
    const call = patiently(tab, () => answer.promise).catch((error) => error.code);
    await time.advance(before);
    await freeze(time, tab);
    answer.resolve("answered");
    assertEquals(await call, "answered");
  }
});

Deno.test("a tab whose every timer is late still gives up on a silent store", async () => {
  const time = new ManualClock();
  const tab = new SleepyClock(time);
  const call = assertRejects(() => patiently(tab, () => new Promise(() => {})), StoreError);
  for (let i = 0; i < 10; i++) await freeze(time, tab);
  assertEquals((await call).code, "locked");
});
