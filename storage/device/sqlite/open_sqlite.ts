import type { DevicePlatform } from "../store/device_store.ts";
import { DeviceFile, toStoreError } from "./device_file.ts";
import { FileTabs } from "./file_tabs.ts";
import { SqliteDeviceStore } from "./sqlite_store.ts";

/** Opens the store `name` in the SQLite file at `path`, or makes either. */
export async function openSqlite(path: string, name: string): Promise<DevicePlatform> {
  let file: DeviceFile | undefined;
  let tabs: FileTabs | undefined;
  try {
    file = new DeviceFile(path);
    await file.prepare();
    tabs = new FileTabs(file, name);
    await tabs.join();
    return { store: new SqliteDeviceStore(file, name, () => tabs!.delivered()), tabs };
  } catch (error) {
    tabs?.close();
    file?.close();
    throw toStoreError(error, "open");
  }
}
