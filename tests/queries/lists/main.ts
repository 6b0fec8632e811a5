// `deno task simulate:lists [--seeds N] [--from FIRST] [--size ITEMS] [--postgres]`
// runs many seeds of the property test of lists.
import { parseArgs } from "node:util";
import { startPostgres } from "../../../scripts/postgres.ts";
import { checkLists } from "./run.ts";
import { onPostgres, onSqlite } from "./sites.ts";

const { values } = parseArgs({
  args: Deno.args,
  options: {
    seeds: { type: "string", default: "500" },
    from: { type: "string", default: "0" },
    size: { type: "string" },
    postgres: { type: "boolean" },
  },
});
const [first, count] = [Number(values.from), Number(values.seeds)];
if (!Number.isSafeInteger(first) || !(count >= 1)) throw new Error("Seeds are whole numbers");

await using postgres = values.postgres ? await startPostgres() : undefined;
let [seed, failures] = [first, 0];
for (; seed < first + count && failures < 5; seed++) {
  await using site = postgres ? await onPostgres(postgres, seed) : onSqlite(seed);
  await checkLists(site, seed, { size: Number(values.size) || undefined }).catch((error) => {
    failures++;
    console.error(error);
  });
}
console.log(`${seed - first - failures} passed, ${failures} failed`);
Deno.exitCode = failures > 0 ? 1 : 0;
