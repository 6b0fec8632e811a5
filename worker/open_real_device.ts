import { messageOf, quote, ValidationError } from "../protocol/errors/errors.ts";
import { keepsAnything } from "../protocol/threads/device_state.ts";
import type { StartOptions } from "../protocol/threads/worker_messages.ts";
import { isBrowser } from "../protocol/platform/platform.ts";
import type { DeviceKeeper } from "../storage/device/device_keeper.ts";
import type { DeviceUser } from "./keep_on_device.ts";

function checkPersist(persist: StartOptions["persist"]): void {
  if ((typeof persist === "string") !== isBrowser) return;
  const message = isBrowser
    ? `A browser has no files, so persist must be true or false: got ${quote(persist)}`
    : `Outside a browser, persist needs a file's path, such as "app.db": got true`;
  throw new ValidationError(message, { code: "option" });
}

/** A worker's `openDevice`. It loads the code for devices only if the client keeps something. */
export function openRealDevice(
  options: StartOptions,
  user: Omit<DeviceUser, "keepsReplica">,
): Promise<DeviceKeeper | undefined> | undefined {
  if (!keepsAnything(options.persist)) return undefined;
  checkPersist(options.persist);
  return import("./keep_on_device.ts").then(
    ({ keepOnRealDevice }) => keepOnRealDevice(options, user),
    (cause) => {
      const message = `The code for the device's store did not load: ${messageOf(cause)}`;
      const error = { name: "StoreError", message, code: "open" };
      return void user.send(["device", { error, otherWrites: 0 }]);
    },
  );
}
