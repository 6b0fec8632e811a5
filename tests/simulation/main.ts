// `deno task simulate [--seeds N] [--from FIRST]`, or `--seed S` to tell one seed's story.
// With `--served`, the server runs a pattern. With `--cluster`, there are several, and routers.
// With `--sharing`, there are invites and grants that end. With `--queries`, there are live queries.
// With `--patterns`, the clients run the pattern, unless it is served, and share notes with it.
// With `--trees`, the spaces have parents and groups. With `--devices`, one client is a device
// whose tabs come and go.
import { parseArgs } from "node:util";
import { MODES, simulate } from "./simulation.ts";

const [text, flag] = [{ type: "string" }, { type: "boolean" }] as const;
const { values } = parseArgs({
  args: Deno.args,
  options: {
    seed: text,
    seeds: text,
    from: text,
    served: flag,
    patterns: flag,
    cluster: flag,
    sharing: flag,
    queries: flag,
    trees: flag,
    devices: flag,
  },
});
const first = Number(values.seed ?? values.from ?? 0);
const count = values.seed ? 1 : Number(values.seeds ?? 2_000);
if (!Number.isSafeInteger(first) || !(count >= 1)) throw new Error("Seeds are whole numbers");

const totals: Record<string, number> = {};
let [seed, failures] = [first, 0];
const modes = MODES.map((mode) => values[mode] ? ` --${mode}` : "");
const replay = () => `Replay it with: deno task simulate --seed ${seed}${modes.join("")}`;
addEventListener("error", () => console.error(replay()));
addEventListener("unhandledrejection", () => console.error(replay()));
for (; seed < first + count && failures < 5; seed++) {
  const { violations, seen, story } = await simulate(seed, values);
  for (const what in seen) totals[what] = (totals[what] ?? 0) + seen[what];
  if (values.seed) console.log(story.join("\n"));
  if (violations.length === 0) continue;
  failures++;
  console.error(`Seed ${seed} broke ${[...new Set(violations)].join("\n  and ")}\n${replay()}`);
}
console.log(Object.entries(totals).sort().map(([what, n]) => `${what}: ${n}`).join(", "));
console.log(`${seed - first - failures} passed, ${failures} failed`);
Deno.exit(failures > 0 ? 1 : 0);
