import { serve } from "../../../host/server/mod.ts";
import type { StartServer } from "../system.ts";

const cacheBytes = Number(Deno.env.get("CACHE_BYTES")) || undefined;

/** The defaults: access enforced, and each commit flushed to a file. Only the log is dropped. */
export const start: StartServer = ({ port, folder }) =>
  serve({ port, store: `${folder}/bench.db`, cacheBytes, log() {} });
