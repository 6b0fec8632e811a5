import { assertEquals } from "@std/assert";
import { idsIn, search } from "../search/support.ts";
import { join, postgresForFile, soon, startSite } from "./support.ts";

const postgres = await postgresForFile();

Deno.test("a search's indexes are built from PostgreSQL, and catch up from it", async () => {
  await using site = await startSite(postgres, 1);
  await using alice = await join(site.url, "alice");
  const { client } = alice;
  const space = await client.createSpace();
  const fill = (title: (n: number) => string) =>
    client.transact(space, (tx) => {
      for (let n = 0; n < 600; n++) tx.item("notes", `${n}`).set({ title: title(n) });
    });
  const found = async (text: string) =>
    idsIn(await soon(client.collection(space, "notes").query({ search: search(text) }).get()));
  await fill((n) => `Première w${n}x`);
  assertEquals(await found("premiere w599"), ["599"]);
  await fill((n) => `${"filler ".repeat(200)} v${n}x`);
  assertEquals([await found("v598"), await found("w598")], [["598"], []]);
});
