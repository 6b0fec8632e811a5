import { MemoryDevice } from "../../host/testing/memory_device.ts";
import { openSqlite } from "../../storage/device/sqlite/open_sqlite.ts";
import { ManualClock } from "../support/manual_clock.ts";
import { tempFolder } from "../support/process.ts";
import { TestDevice } from "../support/test_device.ts";
import { runStoreCase, STORE_SUITE } from "./store_suite.ts";

for (const name of Object.keys(STORE_SUITE)) {
  Deno.test(`the test device: ${name}`, async () => {
    const device = new TestDevice(new ManualClock());
    await runStoreCase(name, () => Promise.resolve(device.open()));
  });

  Deno.test(`the test kit's device: ${name}`, async () => {
    const device = new MemoryDevice();
    await runStoreCase(name, () => Promise.resolve(device.open()));
  });

  Deno.test(`a SQLite file: ${name}`, async () => {
    using folder = tempFolder();
    await runStoreCase(name, () => openSqlite(`${folder.path}/app.db`, "bob"));
  });
}
