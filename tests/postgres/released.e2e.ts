import { PostgresStore } from "../../storage/server/store/postgres/postgres_store.ts";
import { readDump } from "../storage/released/content.ts";
import { assertKeepsSessions, assertServesAll } from "../storage/released/opens_whole.ts";
import { postgresForFile, soon, sql } from "./support.ts";

const postgres = await postgresForFile();

Deno.test("a PostgreSQL store of format 1 opens whole, with the patches in its tails", async () => {
  const url = await postgres.newDatabase();
  const dump = readDump("postgres_1.sql");
  await sql(url, dump.sql);
  await sql(url, "DELETE FROM members");
  const store = await PostgresStore.open(url);
  try {
    await store.arbiter.join("a", 60_000);
    await store.arbiter.renew(60_000);
    await assertKeepsSessions(store, dump);
    await store.arbiter.leave();
  } finally {
    await store.close();
  }
  await soon(assertServesAll(url, dump));
});
