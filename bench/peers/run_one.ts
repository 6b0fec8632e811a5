// Runs one workload on one system, in a process of its own, and prints its samples as JSON.
import { ServerProcess } from "./server_process.ts";
import type { System } from "./system.ts";
import { ROWS } from "./workloads/rows.ts";

const [key, name] = Deno.args;
const { system }: { system: System } = await import(`./systems/${name}.ts`);
for (const [variable, value] of Object.entries(ROWS[key].env ?? {})) Deno.env.set(variable, value);
const owned: { close(): Promise<void> }[] = [];
{
  await using server = await ServerProcess.start(name);
  const own = <T extends typeof owned[number]>(resource: T): T => (owned.push(resource), resource);
  console.log(JSON.stringify(await ROWS[key].run({ system, server, own })));
  await Promise.all(owned.map((resource) => resource.close()));
}
Deno.exit();
