import { assertEquals } from "@std/assert";
import { checkLists } from "../queries/lists/run.ts";
import { onPostgres } from "../queries/lists/sites.ts";
import { checkLiveQueries } from "../queries/property.ts";
import { join, postgresForFile, soon, sql, startSite } from "./support.ts";

const postgres = await postgresForFile();

for (const size of [10, 250, 600]) {
  Deno.test(`live queries of ${size} items equal an evaluation from scratch, on PostgreSQL`, async () => {
    // At one size, the server keeps nothing in its cache.
    await using site = await startSite(postgres, 2, { cacheBytes: size === 250 ? 1 : undefined });
    await using alice = await join(site.url, "alice");
    await using bob = await join(site.url, "bob");
    for (let seed = 0; seed < 2; seed++) {
      await soon(checkLiveQueries([alice.client, bob.client], seed + size, size));
    }
    for (const { space } of await alice.client.spaces().get()) {
      await alice.client.deleteSpace(space);
    }
    // A deleted space's rows go in slices, and no client hears when the last has gone.
    const left = () => sql(site.store, "SELECT item FROM entries LIMIT 1");
    for (let asked = 0; asked < 500 && (await left()).length > 0;) asked++;
    assertEquals(await left(), []);
  });
}

Deno.test("lists and counts equal a plain filter and sort, on PostgreSQL", async () => {
  for (let seed = 0; seed < 4; seed++) {
    await using site = await onPostgres(postgres, seed);
    await checkLists(site, seed);
  }
});
