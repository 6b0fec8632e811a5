import { assertEquals } from "@std/assert";
import { migrate } from "../../host/migrate/mod.ts";
import { didOf } from "../support/keys.ts";
import { collections } from "../versions/fixture/prices.ts";
import { join, postgresForFile, soon, startSite } from "./support.ts";

const postgres = await postgresForFile();

Deno.test("a service DID migrates the spaces of every server through a router", async () => {
  await using site = await startSite(postgres, 2, { serviceDids: [didOf("service")] });
  await using alice = await join(site.url, "alice");
  await using service = await join(site.url, "service");
  const spaces: string[] = [];
  for (const server of site.servers) {
    const parent = await site.spaceOn(server, alice.client);
    spaces.push(parent, await alice.client.createSpace({ parent }));
    await alice.client.deleteSpace(await alice.client.createSpace({ parent }));
  }
  const item = { title: "Tea", price: 2, edits: 0 };
  for (const space of spaces) {
    await alice.client.transact(space, (tx) => {
      for (let i = 0; i < 300; i++) tx.item("prices", `é${i}`).set(item);
    });
  }
  const { migrated, problems } = await soon(migrate(service.client, { collections }));
  assertEquals([migrated, problems], [1_200, []]);
  assertEquals((await soon(migrate(service.client, { collections }))).migrated, 0);
  for (const space of spaces) {
    const stored = await alice.client.cell(space, "item:prices/é299").get({ fresh: true });
    assertEquals(stored, { ...item, price: 200, $schemaVersion: 2 });
  }
});
