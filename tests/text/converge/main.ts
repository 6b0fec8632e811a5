// `deno task simulate:text [--seeds N] [--from FIRST] [--steps N]` runs many seeds of the test of five
// editors. `--seed N` replays one, and prints its steps.
import { parseArgs } from "node:util";
import { converge } from "./run.ts";

const { values } = parseArgs({
  args: Deno.args,
  options: {
    seeds: { type: "string", default: "500" },
    from: { type: "string", default: "0" },
    seed: { type: "string" },
    steps: { type: "string", default: "120" },
  },
});
const first = Number(values.seed ?? values.from);
const [count, steps] = [values.seed ? 1 : Number(values.seeds), Number(values.steps)];
if (![first, count, steps].every(Number.isSafeInteger) || count < 1) {
  throw new Error("Seeds and steps are whole numbers");
}

const tally = new Map<string, number>();
let [seed, failures] = [first, 0];
for (; seed < first + count && failures < 10; seed++) {
  try {
    const seen = await converge(seed, { steps, tell: values.seed ? console.log : undefined });
    for (const what of seen) tally.set(what, (tally.get(what) ?? 0) + 1);
  } catch (error) {
    failures++;
    console.error(values.seed ? error : `Seed ${seed}: ${(error as Error).cause}`);
  }
}
console.log("Seeds that led to each:", Object.fromEntries([...tally].sort()));
console.log(`${seed - first - failures} passed, ${failures} failed`);
Deno.exitCode = failures > 0 ? 1 : 0;
