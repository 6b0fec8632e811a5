import { fileURLToPath } from "node:url";
import { gzipSync } from "node:zlib";
import type { Workload } from "./shared.ts";

/** The KB of an entry point's minified and gzipped bundle for browsers, with all of its exports. */
export const bundle = (entry: string): Workload => async () => {
  const { success, stdout, stderr } = await new Deno.Command(Deno.execPath(), {
    cwd: fileURLToPath(new URL("../../../", import.meta.url)),
    args: ["bundle", "--quiet", "--platform", "browser", "--minify", entry],
  }).output();
  if (!success) throw new Error(new TextDecoder().decode(stderr));
  return [gzipSync(stdout, { level: 9 }).length / 1_000];
};
