// Also keeps the server in the module graph that an install caches.
import type * as server from "../../server/mod.ts";

/**
 * The server's entry point, for the verbs that need it. Deno reads every file behind a literal
 * `import()` when it starts, which would cost each other verb 8 ms, so this one is computed.
 */
export function loadServer(): Promise<typeof server> {
  return import(import.meta.resolve("../../server/mod.ts"));
}
