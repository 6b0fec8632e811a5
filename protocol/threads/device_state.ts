// What a worker tells its host of the device's store.
import type { ErrorData } from "../errors/error_data.ts";
import type { RequestInput, WriteInput } from "../errors/write_input.ts";
import type { UploadRequest } from "./kept_request.ts";

/** Whether a client with this `persist` keeps anything. By default only a browser does. */
export function keepsAnything(persist: boolean | string | undefined): boolean {
  return !!(persist ?? !("Deno" in globalThis));
}

export interface DeviceReport {
  /** Why the store can't be used, while it can't. */
  readonly error?: ErrorData;
  /** The unanswered writes of other tabs, and of those that have gone. */
  readonly otherWrites: number;
  /** Set if the worker takes `sendRequest`. It does not if the store could never be opened. */
  readonly keepsRequests?: boolean;
}

/** A write that has failed, as the device keeps it. */
export interface FailedWriteData {
  readonly id: string;
  /** When it was made, in milliseconds since 1970. */
  readonly at: number;
  readonly error: ErrorData;
  readonly input: WriteInput | Exclude<RequestInput, { kind: "putBlob" }> | UploadRequest;
}
