import { serve } from "../../../host/server/mod.ts";
import type { StartServer } from "../system.ts";

const cacheBytes = Number(Deno.env.get("CACHE_BYTES")) || undefined;
const patterns = Deno.env.get("PATTERNS");

/** Clients dial one of two paths, perhaps through a delaying proxy. */
const HOSTS = ["127.0.0.1:*/steady", "127.0.0.1:*/dropped"];

/** The defaults: access enforced, and each commit flushed to a file. The log is dropped. */
export const start: StartServer = ({ port, folder }) =>
  serve({ port, store: `${folder}/bench.db`, hosts: HOSTS, cacheBytes, patterns, log() {} });
