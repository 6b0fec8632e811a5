import { assert, assertEquals } from "@std/assert";
import { pathToFileURL } from "node:url";
import { denoOk, ROOT, tempFolder } from "../support/process.ts";

interface Module {
  specifier: string;
  dependencies?: { code?: { specifier: string }; isDynamic?: boolean }[];
}

/** What each module that loads with `entry` imports at run time. */
async function importsOf(entry: string): Promise<Map<string, string[]>> {
  const modules: Module[] = JSON.parse(await denoOk(["info", "--json", entry])).modules;
  const short = (specifier: string) => specifier.replace(pathToFileURL(ROOT).href, "");
  const graph = new Map<string, string[]>([[entry, []]]);
  for (const [name, imports] of graph) {
    const { dependencies = [] } = modules.find(({ specifier }) => short(specifier) === name) ?? {};
    for (const { code, isDynamic } of dependencies) {
      if (!code || isDynamic) continue;
      imports.push(short(code.specifier));
      if (!graph.has(imports.at(-1)!)) graph.set(imports.at(-1)!, []);
    }
  }
  return graph;
}

const LAYERS = ["protocol/", "storage/", "runner/", "worker/", "host/"];
const layerOf = (name: string) => LAYERS.findIndex((layer) => name.startsWith(layer));
const SERVER = /^(storage\/server|host\/server|node:)/;

const ENTRIES: [entry: string, reaches: string, forbidden: RegExp][] = [
  ["mod.ts", "host/core/core.ts", /^(storage|runner|worker|host\/server|node:|npm:(zod|ws|react))/],
  ["worker/main.ts", "runner/graph/scheduler.ts", SERVER],
  ["worker.ts", "host/controller/controller.ts", SERVER],
  ["runner/builder/mod.ts", "runner/graph/graph.ts", /^(storage|worker|host|node:|npm:(zod|ws))/],
  ["host/testing/mod.ts", "node:sqlite", /^npm:ws/],
  [
    "host/dom/mod.ts",
    "host/core/core.ts",
    /^(storage|runner|worker|host\/server|node:|npm:(zod|ws|react))/,
  ],
  [
    "host/gate/mod.ts",
    "host/gate/epoch.ts",
    /^(storage|runner|worker|host\/(core|server)|node:|npm:(zod|ws|react|comlink|hono))/,
  ],
  [
    "host/react/mod.ts",
    "host/core/core.ts",
    /^(storage|runner|worker|host\/server|node:|npm:(zod|ws))/,
  ],
  ["host/server/mod.ts", "node:sqlite", /^npm:(comlink|pg)|\/postgres\//],
];

for (const [entry, reaches, forbidden] of ENTRIES) {
  Deno.test(`${entry} loads only what it should, and its imports run one way`, async () => {
    const graph = await importsOf(entry);
    assert(graph.has(reaches));
    assertEquals(
      [...graph.keys()].filter((name) => forbidden.test(name) || /std\//.test(name)),
      [],
    );
    for (const [name, imports] of graph) {
      if (layerOf(name) < 0) continue;
      assertEquals(imports.filter((target) => layerOf(target) > layerOf(name)), [], name);
    }
  });
}

Deno.test("an app's bundled worker gets next to nothing of the host from `./worker`", async () => {
  using folder = tempFolder();
  const sizeFrom = async (module: string) => {
    const entry = `${folder.path}/entry.ts`;
    const from = JSON.stringify(pathToFileURL(ROOT + module));
    await Deno.writeTextFile(entry, `import { exposeRuntime } from ${from};\nexposeRuntime();\n`);
    return (await denoOk(["bundle", "--quiet", "--platform=browser", "--minify", entry])).length;
  };
  const growth = await sizeFrom("worker.ts") - await sizeFrom("worker/expose_runtime.ts");
  assert(growth < 3_000, `It grew by ${growth} bytes: a host module has a side effect on loading`);
});
