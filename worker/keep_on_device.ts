import { toErrorData } from "../protocol/errors/error_data.ts";
import type { PosternError } from "../protocol/errors/errors.ts";
import type { StartOptions, WorkerEvent } from "../protocol/threads/worker_messages.ts";
import type { Upload } from "../protocol/threads/kept_request.ts";
import type { Runtime } from "../runner/runtime.ts";
import { DeviceKeeper } from "../storage/device/device_keeper.ts";
import type { DevicePlatform } from "../storage/device/store/device_store.ts";
import { GuardedPlatform } from "../storage/device/lifecycle/guarded_platform.ts";
import { openPlatform } from "../storage/device/lifecycle/open_platform.ts";
import { SIGNED_OUT } from "../storage/device/lifecycle/store_life.ts";
import type { StorageManager } from "../storage/replica/storage_manager.ts";

/** The worker that a device is to serve. */
export interface DeviceUser {
  readonly runtime: Runtime<StorageManager>;
  readonly keepsReplica: boolean;
  readonly deviceBytes?: number;
  readonly upload: Upload;
  send(event: WorkerEvent): void;
}

/** Has a runtime keep its writes on a device. If that can't be opened, the host is told why. */
export async function keepOnDevice(
  open: () => DevicePlatform | Promise<DevicePlatform>,
  { runtime, keepsReplica, deviceBytes, upload, send }: DeviceUser,
): Promise<DeviceKeeper | undefined> {
  let keeper: DeviceKeeper | undefined;
  const ended = (error: PosternError) => {
    if (error.code !== SIGNED_OUT) return keeper?.device.fail(error);
    send(["connection", "closed", toErrorData(error)]);
    keeper?.close();
    runtime.storage.client.close();
  };
  try {
    const platform = new GuardedPlatform(await open(), ended);
    await platform.start(runtime.clock);
    keeper = new DeviceKeeper(platform, {
      storage: runtime.storage,
      clock: runtime.clock,
      keepsReplica,
      deviceBytes,
      upload,
      runCall: (space, position, { piece: id, action, ...memory }, beforeRun) =>
        runtime.act({ space, id, position, memory, beforeRun }, action),
      failedWrite: (id, write) => send(write ? ["failedWrite", id, write] : ["failedWrite", id]),
      report: (report) => send(["device", report]),
    });
    await keeper.start();
    return keeper;
  } catch (error) {
    keeper?.close();
    send(["device", { error: toErrorData(error), otherWrites: 0 }]);
  }
}

/** The same on the real device: IndexedDB, or the file that `persist` names. */
export function keepOnRealDevice(
  { url, identity, persist }: StartOptions,
  user: Omit<DeviceUser, "keepsReplica">,
): Promise<DeviceKeeper | undefined> {
  const open = () => openPlatform({ url, owner: identity.did, persist });
  return keepOnDevice(open, { ...user, keepsReplica: !!persist });
}
