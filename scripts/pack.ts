// `deno task pack [file]` builds the npm tarball: `deno pack`, and then what it gets wrong.
import { create, extract } from "tar";
import { bundleCommand, BUNDLED_VERBS } from "./bundle_command.ts";
import config from "../deno.json" with { type: "json" };

/**
 * Both a shell script and a module. The command needs Deno, which has to be given the real file:
 * it would resolve the imports from the link that a global install makes.
 */
const BIN = `#!/bin/sh
":" //; exec deno run --allow-all --node-modules-dir=manual "$(readlink -f "$0")" "$@"
const isBundled = ${JSON.stringify(BUNDLED_VERBS)}.includes(Deno.args[0]);
const { main } = await import(import.meta.resolve(isBundled ? "./bundle/mod.js" : "../host/cli/mod.js"));

Deno.exit(await main(Deno.args));
`;

const output = Deno.args[0] ?? `postern-runtime-${config.version}.tgz`;
const cwd = await Deno.makeTempDir();

async function edit(file: string, change: (text: string) => string): Promise<void> {
  const path = `${cwd}/package/${file}`;
  const text = await Deno.readTextFile(path);
  const changed = change(text);
  if (changed === text) throw new Error(`Found nothing to change in ${file}`);
  await Deno.writeTextFile(path, changed);
}

try {
  const file = `${cwd}/plain.tgz`;
  const args = ["pack", "--allow-dirty", "--no-source-maps", "--output", file];
  const { success, stderr } = await new Deno.Command(Deno.execPath(), { args }).output();
  if (!success) throw new Error(new TextDecoder().decode(stderr));
  await extract({ file, cwd });

  // It rewrites imports to `.js`, but not the URL of a worker or of a computed import.
  await edit("host/client/launch.js", (text) => text.replace("worker/main.ts", "worker/main.js"));
  await edit(
    "host/server/serving_thread.js",
    (text) => text.replace("serving_worker.ts", "serving_worker.js"),
  );
  await edit("host/cli/verbs/load_server.js", (text) => text.replaceAll("/mod.ts", "/mod.js"));
  // It leaves out deno.json, where the command finds its version.
  await edit(
    "host/cli/mod.js",
    (text) =>
      text.replace(/import config from [^;]*;/, `const config = { version: "${config.version}" };`),
  );
  // It leaves out a dependency that only the type declarations import.
  await edit("package.json", (text) => {
    const manifest = JSON.parse(text);
    const name = "@standard-schema/spec";
    manifest.dependencies[name] = config.imports[name].split("@").at(-1);
    // Only an app that imports the hooks needs React, and then it must be the app's own copy.
    manifest.peerDependencies = { react: manifest.dependencies.react };
    manifest.peerDependenciesMeta = { react: { optional: true } };
    delete manifest.dependencies.react;
    delete manifest.dependencies["@types/react"];
    // Pages never use it, and Vite's dev server can't load its stub, which is CommonJS, in a worker.
    manifest.browser = { ws: false };
    manifest.bin = { postern: "./bin/postern.js" };
    return JSON.stringify(manifest, null, 2);
  });
  await Deno.mkdir(`${cwd}/package/bin`);
  await bundleCommand(`${cwd}/package/bin/bundle`);
  await Deno.writeTextFile(`${cwd}/package/bin/postern.js`, BIN, { mode: 0o755 });
  await create({ file: output, cwd, gzip: true, portable: true }, ["package"]);
  console.log(`Wrote ${output}`);
} finally {
  await Deno.remove(cwd, { recursive: true });
}
