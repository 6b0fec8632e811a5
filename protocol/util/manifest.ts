// The one module that reads `deno.json`. The npm tarball lacks that file, and has this module rewritten.
import config from "../../deno.json" with { type: "json" };

export const VERSION: string = config.version;
export const LICENSE: string = config.license;
