import { build } from "esbuild";
import type { PackageFolder } from "./package_folder.ts";

/**
 * The verbs that the bundle serves. The others load the server or an app's patterns, which must share
 * their classes with the command.
 */
export const BUNDLED_VERBS =
  "id space acl invite principal get set delete watch wish item query export import".split(" ");

/**
 * Writes the command as `bin/bundle/mod.js` and a few chunks, which start sooner than its hundred
 * modules. Its packages stay imports, and so does the choice of platform.
 */
export async function bundleCommand(folder: PackageFolder): Promise<void> {
  await build({
    absWorkingDir: folder.path,
    entryPoints: ["host/cli/mod.js"],
    outdir: "bin/bundle",
    bundle: true,
    splitting: true,
    format: "esm",
    platform: "node",
    packages: "external",
    plugins: [{
      name: "platform",
      setup(build) {
        const filter = /\/platform\/platform\.js$/;
        build.onResolve({ filter }, () => ({ path: "#platform", external: true }));
      },
    }],
  });
}
