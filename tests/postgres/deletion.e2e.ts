import { assertEquals } from "@std/assert";
import { type LogEntry, serve } from "../../host/server/mod.ts";
import { join, postgresForFile, soon, sql } from "./support.ts";

const postgres = await postgresForFile();

Deno.test("a purge that one server could not finish is finished by the next", async () => {
  const store = await postgres.newDatabase();
  const rows = async () =>
    (await sql<{ n: number }>(
      store,
      "SELECT ((SELECT count(*) FROM documents) + (SELECT count(*) FROM entries))::int AS n",
    ))[0].n;
  {
    const failed = Promise.withResolvers<void>();
    const log = ({ cause }: LogEntry) => /obstacle/.test(`${cause}`) && failed.resolve();
    await using first = await serve({ port: 0, store, log });
    await using alice = await join(first.url, "alice");
    const items = alice.client.collection(alice.did, "items");
    await soon(Promise.all(Array.from({ length: 600 }, (_, i) => items.add({ i }))));
    await sql(
      store,
      "CREATE TABLE obstacle (space text, digest bytea, FOREIGN KEY (space, digest) REFERENCES documents)",
    );
    await sql(store, "INSERT INTO obstacle SELECT space, digest FROM documents");
    alice.client.deleteSpace(alice.did).catch(() => {});
    await soon(failed.promise);
  }
  assertEquals(await rows(), 1 + 2 * 600);
  await sql(store, "DROP TABLE obstacle");
  await using next = await serve({ port: 0, store, log() {} });
  await using alice = await join(next.url, "alice");
  const { items } = await soon(alice.client.collection(alice.did, "items").query().get());
  assertEquals([items, await rows()], [[], 1]);
});
