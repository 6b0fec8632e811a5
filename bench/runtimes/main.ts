// `deno task bench:runtimes`: the npm tarball's client under each runtime, with one server under Deno.
import { copyFileSync } from "node:fs";
import { serverProcess } from "../../tests/support/process.ts";
import { appWithTarball, runOk, runtimePath } from "../../tests/support/tarball.ts";

const ROUNDS = 7;

using app = await appWithTarball();
copyFileSync(new URL("client.js", import.meta.url), `${app.path}/client.js`);
await using server = await serverProcess(["--port", "0", "--store", `${app.path}/store.db`]);

const runtimes = [{
  name: "Deno",
  program: [Deno.execPath(), "run", "-A"],
  runs: [] as number[][],
}];
for (const name of ["Node 22", "Node 26", "Bun"] as const) {
  runtimes.push({ name, program: [await runtimePath(name)], runs: [] });
}
for (let round = 0; round < ROUNDS; round++) {
  for (const { program, runs } of runtimes) {
    runs.push(JSON.parse(await runOk([...program, "client.js", server.url], { cwd: app.path })));
  }
}

const median = (runs: number[][], column: number) =>
  Math.round(runs.map((run) => run[column]).sort((a, b) => a - b)[ROUNDS >> 1]);
console.table(Object.fromEntries(runtimes.map(({ name, runs }) => [name, {
  "first value, ms": median(runs, 0),
  "writes/s, one at a time": median(runs, 1),
  "writes/s, 100 in flight": median(runs, 2),
}])));
