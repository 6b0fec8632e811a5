// The parts of the server's libraries that it uses go into the tarball, so that an app which only has
// a client installs none of those packages.
import { build } from "esbuild";
import { copyFileSync, readdirSync, readFileSync } from "node:fs";
import { type PackageFolder, specifier } from "./package_folder.ts";
import { runDeno } from "./run_deno.ts";

export const VENDORED = [
  "@hono/node-server",
  "@prometheus-io/client",
  "hono",
];

const IMPORT = new RegExp(
  `import \\{([^}]*)\\} from "((?:${VENDORED.join("|")})(?:/[^"]*)?)"`,
  "g",
);
const ANY_IMPORT = new RegExp(`(from |import\\(?\\s*)"(${VENDORED.join("|")})["/]`);

/** Some of the libraries are CommonJS, and require Node's own modules. */
const REQUIRE = `import { createRequire as __createRequire } from "node:module";
const require = __createRequire(import.meta.url);`;

const entryOf = (module: string) => module.replace("@", "").replaceAll("/", "-");

/** Points each import of a library at `vendor/`, and returns the names that are taken from each. */
function redirectImports(folder: PackageFolder): Map<string, Set<string>> {
  const used = new Map<string, Set<string>>();
  for (const file of folder.modules()) {
    const text = folder.read(file).replace(IMPORT, (_, names: string, module: string) => {
      const taken = names.split(",").map((name) => name.trim().split(" ")[0]).filter(Boolean);
      used.set(module, new Set([...used.get(module) ?? [], ...taken]));
      return `import {${names}} from "${specifier(file, `vendor/${entryOf(module)}.js`)}"`;
    });
    if (ANY_IMPORT.test(text)) {
      throw new Error(`${file} must import from a vendored library by name`);
    }
    folder.write(file, text);
  }
  return used;
}

/** The name, version and licence of each package from which one of `inputs` comes. */
function notices(root: string, inputs: string[]): string {
  const packages = inputs.flatMap((path) =>
    path.match(/.*node_modules\/(@[^/]+\/)?[^/]+/)?.[0] ?? []
  );
  return [...new Set(packages)].sort().map((path) => {
    const read = (file: string) => readFileSync(`${root}/${path}/${file}`, "utf8");
    const { name, version, license } = JSON.parse(read("package.json"));
    const texts = readdirSync(`${root}/${path}`).filter((file) =>
      /^(licen[cs]e|notice)/i.test(file)
    );
    if (texts.length === 0) throw new Error(`Can't bundle ${name}: it has no licence text`);
    return [`# ${name} ${version} (${license})`, ...texts.map(read)].join("\n\n");
  }).join("\n\n");
}

/** Fills `node_modules` in `root` with the versions in the lock file. */
async function installLocked(root: string): Promise<void> {
  for (const file of ["deno.json", "deno.lock"]) {
    copyFileSync(new URL(`../../${file}`, import.meta.url), `${root}/${file}`);
  }
  await runDeno(["install", "--node-modules-dir=auto"], root);
}

/** `root` is a folder in which it may install the libraries. */
export async function vendorLibraries(folder: PackageFolder, root: string): Promise<void> {
  await installLocked(root);
  const used = redirectImports(folder);
  const { metafile } = await build({
    entryPoints: [...used.keys()].map((module) => ({ in: `used:${module}`, out: entryOf(module) })),
    absWorkingDir: root,
    outdir: `${folder.path}/vendor`,
    bundle: true,
    splitting: true,
    format: "esm",
    platform: "node",
    banner: { js: REQUIRE },
    metafile: true,
    plugins: [{
      name: "used",
      setup(build) {
        build.onResolve(
          { filter: /^used:/ },
          ({ path }) => ({ path: path.slice(5), namespace: "used" }),
        );
        build.onLoad({ filter: /./, namespace: "used" }, ({ path }) => ({
          contents: `export { ${[...used.get(path)!].join(", ")} } from "${path}";`,
          resolveDir: root,
        }));
      },
    }],
  });
  folder.write("vendor/LICENSES.md", notices(root, Object.keys(metafile.inputs)));
}
