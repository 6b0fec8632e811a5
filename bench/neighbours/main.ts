// `deno task bench:neighbours [load…] [--store sqlite|postgres]`: what each heavy load does to another
// tenant's latency. docs/performance.md has the method.
import { Argument, Command, Option } from "commander";
import { startPostgres } from "../../scripts/postgres.ts";
import { tempFolder } from "../../tests/support/process.ts";
import { KINDS } from "./bystander.ts";
import { LOADS } from "./loads.ts";
import { runTrial, type Trial } from "./trial.ts";

/** In milliseconds. */
const TARGET = { p99: 25, worst: 100 };
const STORES = ["sqlite", "postgres"];

const command = new Command("deno task bench:neighbours")
  .addArgument(new Argument("[loads...]", "by default, all").choices(Object.keys(LOADS)))
  .addOption(new Option("--store <store>", "by default, both").choices(STORES))
  .option("--patience <seconds>", "how long a load may take to prepare, and to run", Number, 120)
  .parse(Deno.args, { from: "user" });
const flags = command.opts<{ store?: string; patience: number }>();
const names = command.args.length > 0 ? command.args : Object.keys(LOADS);

function percentile(samples: readonly number[], fraction: number): number {
  return samples.toSorted((a, b) => a - b)[Math.ceil(fraction * samples.length) - 1];
}

function printRow(cells: readonly string[]): void {
  const widths = [15, 8, 13, 13, 13, 10, 7, 6, 3];
  console.log(`| ${cells.map((cell, i) => cell.padEnd(widths[i] ?? 0)).join(" | ")} |`);
}

/** Prints a trial, and returns whether it met every target. */
function report(name: string, store: string, { ending, seconds, measurement }: Trial): boolean {
  const figures = KINDS.map((kind) => measurement?.latencies[kind] ?? [])
    .map((samples) => [percentile(samples, 0.99), percentile(samples, 1)]);
  const failure = measurement?.failures[0];
  const isMet = /^(result|LimitError)/.test(ending) && !failure &&
    figures.every(([p99, worst]) => p99 < TARGET.p99 && worst < TARGET.worst);
  printRow([
    name,
    store,
    ...figures.map((pair) => measurement ? pair.map(Math.round).join(" / ") : ""),
    measurement?.serverCpu.toFixed(0) ?? "",
    seconds.toFixed(1),
    `${measurement?.latencies.blob.length ?? ""}`,
    isMet ? "yes" : "NO",
    failure ? `${ending}; the bystander's ${failure}` : ending,
  ]);
  return isMet;
}

console.log(`A bystander's p99 / worst, in ms. The target is ${TARGET.p99} / ${TARGET.worst}.\n`);
printRow([
  "Load",
  "Store",
  "Write",
  "Query",
  "Blob",
  "Server CPU",
  "Seconds",
  "Probes",
  "Met",
  "Ending",
]);
for (const kind of flags.store ? [flags.store] : STORES) {
  await using postgres = kind === "postgres" ? await startPostgres() : undefined;
  for (const name of names) {
    using folder = tempFolder();
    const store = await postgres?.newDatabase() ?? `${folder.path}/bench.db`;
    const patience = 1000 * flags.patience;
    const trial = await runTrial(name, { store, folder: folder.path, patience });
    if (!report(name, kind, trial)) Deno.exitCode = 1;
  }
}
