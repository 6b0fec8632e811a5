import { checkLists } from "../queries/lists/run.ts";
import { onSqlite } from "../queries/lists/sites.ts";

Deno.test("lists and counts equal a plain filter and sort through 25 seeds", async () => {
  for (let seed = 3; seed < 28; seed++) {
    await using site = onSqlite(seed);
    await checkLists(site, seed);
  }
});
