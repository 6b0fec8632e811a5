// tests/processes/lists.e2e.ts runs more seeds, and tests/postgres/queries.e2e.ts some on PostgreSQL.
import { checkLists } from "./run.ts";
import { onSqlite } from "./sites.ts";

for (let seed = 0; seed < 3; seed++) {
  Deno.test(`lists and counts equal a plain filter and sort, with seed ${seed}`, async () => {
    await using site = onSqlite(seed);
    await checkLists(site, seed, { rounds: 8 });
  });
}
