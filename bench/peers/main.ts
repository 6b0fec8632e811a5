// `deno task bench:peers [row…]` measures every row, or those named, and prints Markdown tables.
import { cpus } from "node:os";
import { fileURLToPath } from "node:url";
import { type Median, TARGETS } from "./targets.ts";
import { ROWS } from "./workloads/rows.ts";

const PEERS = { sharedb: "ShareDB", hocuspocus: "Hocuspocus", cojson: "cojson" };
const keys = Deno.args.length > 0 ? Deno.args : Object.keys(ROWS);
const unknown = keys.find((key) => !Object.hasOwn(ROWS, key));
if (unknown) {
  throw new Error(`There is no row "${unknown}". The rows are ${Object.keys(ROWS).join(", ")}`);
}

/** Sorted samples, by row and system. */
const results = new Map<string, number[]>();
for (const key of keys) {
  for (const system of ["postern", ...ROWS[key].peers ?? []]) {
    console.error(`${key}: ${system}`);
    const { success, stdout } = await new Deno.Command(Deno.execPath(), {
      cwd: fileURLToPath(new URL(".", import.meta.url)),
      args: ["run", "-A", "run_one.ts", key, system],
      stderr: "inherit",
      signal: AbortSignal.timeout(300_000),
    }).output();
    if (!success) {
      console.error(`${key} failed on ${system}, and its cell stays empty`);
      Deno.exitCode = 1;
      continue;
    }
    const samples: number[] = JSON.parse(new TextDecoder().decode(stdout));
    results.set(`${key} ${system}`, samples.sort((a, b) => a - b));
  }
}

function quantile(share: number, key: string, system = "postern"): number {
  const samples = results.get(`${key} ${system}`) ?? [NaN];
  return samples[Math.round(share * (samples.length - 1))];
}
const median: Median = (key, system) => quantile(0.5, key, system);

/** How many times better Postern is than the best peer. */
function lead(key: string): number {
  const { unit, peers = [] } = ROWS[key];
  const ratios = peers.map((peer) => median(key, peer) / median(key));
  return Math.min(...ratios.map((ratio) => unit === "/s" ? 1 / ratio : ratio));
}

const figure = (n: number): string => n.toLocaleString("en-US", { maximumSignificantDigits: 3 });

function cell(key: string, system: string): string {
  const [low, middle, high] = [0.1, 0.5, 0.9].map((share) => quantile(share, key, system));
  if (Number.isNaN(middle)) return "";
  return figure(middle) + (low === high ? "" : ` (${figure(low)}–${figure(high)})`);
}

function table(heads: string[], rows: string[][]): void {
  if (rows.length === 0) return;
  const lines = [heads, heads.map(() => "---"), ...rows].map((cells) => `| ${cells.join(" | ")} |`);
  console.log(`${lines.join("\n")}\n`);
}

const label = (key: string): string => `${ROWS[key].title}, ${ROWS[key].unit}`;
console.log(`Deno ${Deno.version.deno}, ${Deno.build.target}, ${cpus().length} cores.`);
console.log("Medians, with the 10th to the 90th percentile in brackets.");
console.log("† Postern's readers use the storage client directly, without a worker.\n");
table(
  ["Workload", "Postern", ...Object.values(PEERS), "Lead"],
  keys.filter((key) => ROWS[key].peers).map((key) => [
    label(key),
    ...["postern", ...Object.keys(PEERS)].map((system) => cell(key, system)),
    `${figure(lead(key))}×`,
  ]),
);
table(
  ["Workload", "Measured"],
  keys.filter((key) => !ROWS[key].peers).map((key) => [label(key), cell(key, "postern")]),
);
table(
  ["Target", "Bound", "Measured", "Met"],
  TARGETS.flatMap(({ title, bound, limit, unit, measure }) => {
    const measured = measure(median, lead);
    if (Number.isNaN(measured)) return [];
    const met = bound === "at least" ? measured >= limit : measured <= limit;
    return [[
      title,
      `${bound} ${figure(limit)}${unit}`,
      figure(measured) + unit,
      met ? "yes" : "**no**",
    ]];
  }),
);
