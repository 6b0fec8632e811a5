// `deno task bench:cli`: one `postern get`, from the start of its process to the end, beside a program
// that only loads the same npm packages.
import { ROOT, serverProcess } from "../tests/support/process.ts";
import { appWithTarball } from "../tests/support/tarball.ts";

const ENTRY = "host/cli/mod.ts";
const decoder = new TextDecoder();

function run(args: string[], env: Record<string, string> = {}): string {
  const command = new Deno.Command(Deno.execPath(), { args, env, cwd: ROOT });
  const { success, stdout, stderr } = command.outputSync();
  if (!success) throw new Error(decoder.decode(stderr));
  return decoder.decode(stdout).trim();
}

interface Module {
  specifier: string;
  dependencies?: { specifier: string; code?: { specifier: string }; isDynamic?: boolean }[];
}

/** The npm packages that load with the command, whatever its verb. */
function packages(): string[] {
  const info: { roots: string[]; modules: Module[] } = JSON.parse(run(["info", "--json", ENTRY]));
  const [reached, found] = [new Set(info.roots), new Set<string>()];
  for (const name of reached) {
    const { dependencies = [] } = info.modules.find(({ specifier }) => specifier === name) ?? {};
    for (const { specifier, code, isDynamic } of dependencies) {
      if (!code || isDynamic) continue;
      if (code.specifier.startsWith("npm:")) found.add(specifier);
      else reached.add(code.specifier);
    }
  }
  return [...found];
}

const { path: folder } = await appWithTarball();
const server = await serverProcess(["--port", "0", "--store", ":memory:"]);
addEventListener("unload", () => {
  server.stop();
  Deno.removeSync(folder, { recursive: true });
});
const [key, empty] = [`${folder}/me.key`, `${folder}/empty.ts`];
const env = { POSTERN_URL: server.url, POSTERN_IDENTITY: key, POSTERN_SPACE: "home" };
const postern = (...args: string[]) => run(["run", "-A", ENTRY, ...args], env);
postern("id", "new");
postern("set", "note", '"hi"');
Deno.writeTextFileSync(empty, packages().map((name) => `import "${name}";\n`).join(""));

const options = { group: "a whole process", n: 40, warmup: 5 };
Deno.bench("an empty program with the same packages", { ...options, baseline: true }, () => {
  run(["run", "-A", "--config", "deno.json", empty]);
});
const installed = `${folder}/node_modules/@postern/runtime/bin/postern.js`;
for (
  const [from, ...entry] of [
    ["from its sources", "--config", "deno.json", ENTRY],
    ["from the npm tarball", "--node-modules-dir=manual", installed],
  ]
) {
  Deno.bench(`postern get, ${from}`, options, () => {
    if (
      run(["run", "-A", ...entry, "get", "note"], env) !== '"hi"'
    ) throw new Error("It printed another value");
  });
}
