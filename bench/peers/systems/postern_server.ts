import { serve } from "../../../host/server/mod.ts";
import type { StartServer } from "../system.ts";

const cacheBytes = Number(Deno.env.get("CACHE_BYTES")) || undefined;

/** The defaults: access enforced, and each commit flushed to a file. The log is dropped, and a delaying proxy may be dialed. */
export const start: StartServer = ({ port, folder }) =>
  serve({ port, store: `${folder}/bench.db`, hosts: ["127.0.0.1:*"], cacheBytes, log() {} });
