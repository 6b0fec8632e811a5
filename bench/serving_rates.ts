// `deno run -A bench/serving_rates.ts` takes the ways to write in turns, so that a machine's slow
// spells fall on all of them alike, and prints each one's median rate. With `--comments`, it compares only a
// reader's handler with a writer's.
import { COMMENTERS, drive, WAYS } from "./support/served_writes.ts";

const [WARM_UP, ROUNDS] = [20, 31];
const ways = Deno.args.includes("--comments") ? COMMENTERS : { ...WAYS, ...COMMENTERS };
const [baseline] = Object.keys(ways);

for (const load of [{ total: 100, inFlight: 1 }, { total: 1_000, inFlight: 100 }]) {
  const rates = new Map(Object.keys(ways).map((name) => [name, [] as number[]]));
  for (let round = -WARM_UP; round < ROUNDS; round++) {
    for (const [name, samples] of rates) {
      const [write, start] = [await ways[name](), performance.now()];
      await drive(write, load);
      if (round >= 0) samples.push(1_000 * load.total / (performance.now() - start));
    }
  }
  const median = (name: string) => rates.get(name)!.toSorted((a, b) => a - b)[ROUNDS >> 1];
  for (const name of rates.keys()) {
    const share = (median(name) / median(baseline)).toFixed(2);
    console.log(`${load.inFlight} in flight, ${name}: ${Math.round(median(name))}/s (${share})`);
  }
}
Deno.exit();
