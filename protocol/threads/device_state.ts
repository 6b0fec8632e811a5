// What a worker tells its host of the device's store.
import type { ErrorData } from "../errors/error_data.ts";
import type { ListenerInput, RequestInput, WriteInput } from "../errors/write_input.ts";
import type { DeferredWrite } from "../transaction/deferred_write.ts";
import type { UploadRequest } from "./kept_request.ts";
import { isBrowser } from "../platform/platform.ts";

/** Whether a client with this `persist` keeps anything. By default only a browser does. */
export function keepsAnything(persist: boolean | string | undefined): boolean {
  return !!(persist ?? isBrowser);
}

export interface DeviceReport {
  /** Why the store can't be used, while it can't. */
  readonly error?: ErrorData;
  /** The unanswered writes of other tabs, and of those that have gone. */
  readonly otherWrites: number;
  /** Set unless the store could never be opened. */
  readonly isKeeping?: boolean;
}

/** What stands for a write whose code has had no run that another tab could use. */
export interface UnrunWrite {
  /** Without a function. */
  readonly input: WriteInput | ListenerInput;
  /** Without it, the write fails after a restart. */
  readonly deferred?: DeferredWrite;
}

/** A write that has failed, as the device keeps it. */
export interface FailedWriteData {
  readonly id: string;
  /** When it was made, in milliseconds since 1970. */
  readonly at: number;
  readonly error: ErrorData;
  readonly input:
    | WriteInput
    | ListenerInput
    | Exclude<RequestInput, { kind: "putBlob" }>
    | UploadRequest;
}
