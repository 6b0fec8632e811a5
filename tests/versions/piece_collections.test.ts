import { assertEquals } from "@std/assert";
import * as z from "zod";
import { startTest } from "../../host/testing/mod.ts";
import { collection, handler, pattern } from "../../runner/builder/mod.ts";
import { tempFolder } from "../support/process.ts";
import { Price } from "./fixture/prices.ts";

const state = z.object({});
const OldShop = pattern({ name: "shop", state }, () => {
  const prices = collection("prices");
  return {
    put: handler(([id, price]: [string, number]) =>
      prices.cell(id).set({ title: id, price, edits: 0 })
    ),
  };
});
const Shop = pattern({ name: "shop", state }, () => {
  const prices = collection("prices", { schema: Price });
  const edit = (id: string) => prices.cell(id).key("edits").increment();
  return { prices, edit: handler(edit, { needs: "READ" }) };
});

for (const served of [false, true]) {
  Deno.test(`a piece's collection shows, finds and edits old items as migrated (served: ${served})`, async () => {
    using folder = tempFolder();
    const participants = { alice: "OWNER", reader: "READ" } as const;
    const options = { participants, served, store: `${folder.path}/store.db` };
    {
      await using old = await startTest({ ...options, patterns: [OldShop] });
      const shop = await old.participants.alice.createPiece(old.space, OldShop, { id: "root" });
      await Promise.all([shop.handlers.put(["a", 3]), shop.handlers.put(["b", 2])]);
    }
    await using test = await startTest({ ...options, patterns: [Shop] });
    const { space, participants: { alice, reader } } = test;
    const [hers, his] = [alice, reader].map((client) => client.piece<typeof Shop>(space));
    await (served
      ? his.handlers.edit("b")
      : hers.collections.prices.cell("b").key("edits").increment());
    assertEquals(await alice.cell(space, "item:root:prices/b").get(), {
      title: "b",
      price: 200,
      edits: 1,
      $schemaVersion: 2,
    });
    const { prices } = his.collections;
    assertEquals(await prices.cell("a").get(), { title: "a", price: 300, edits: 0 });
    const { items } = await prices.query({ orderBy: "price" }).get();
    assertEquals(items.map(({ value }) => value.price), [200, 300]);
  });
}
