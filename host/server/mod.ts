/**
 * Postern's server: WebSockets in front, SQLite behind.
 *
 * @module
 */
export type { Limits } from "../../protocol/limits.ts";
export type { ServerStats } from "../../storage/server/memory_server.ts";
export type { LogEntry, Mode, Timing } from "../../storage/server/settings.ts";
export type { ServeOptions } from "./options.ts";
export { serve, type Server } from "./serve.ts";
