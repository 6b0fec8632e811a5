// What `@postern/runtime/worker` exports of the worker's own side. The rest is in `../worker.ts`.
export type { Credential, Login } from "../protocol/identity/login.ts";
export { Runtime, type RuntimeOptions } from "../runner/runtime.ts";
export { StorageManager } from "../storage/replica/storage_manager.ts";
export { exposeRuntime } from "./expose_runtime.ts";
export { type ConnectedStorage, openStorage, type StorageOptions } from "./open_storage.ts";
