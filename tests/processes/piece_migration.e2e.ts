import type { StandardSchemaV1 } from "@standard-schema/spec";
import { assert, assertEquals, assertRejects } from "@std/assert";
import * as z from "zod";
import { coreOf } from "../../host/core/core.ts";
import { sendToPiece } from "../../host/handles/piece.ts";
import { migrate } from "../../host/migrate/mod.ts";
import { startTest } from "../../host/testing/mod.ts";
import { AuthorizationError, ValidationError } from "../../mod.ts";
import type { PieceMigration } from "../../protocol/migration/types.ts";
import { versioned } from "../../protocol/schema/versioned.ts";
import { collection, handler, pattern } from "../../runner/builder/mod.ts";
import { tempFolder } from "../support/process.ts";
import { editUntilOutdated } from "../versions/hot_item.ts";

const Old = z.object({ n: z.number().default(1) });

const OldShop = pattern({ name: "shop", state: Old, user: Old }, (state, { user }) => {
  const [prices, own] = [collection("prices"), collection("own", { scope: "user" })];
  return {
    fill: handler((count: number) => {
      for (const cell of [state, user, own.cell("a")]) cell.set({ n: 2 });
      for (let n = 0; n < count; n++) prices.cell(`i${n}`).set({ n: n === 7 ? "bad" : n });
    }),
  };
});

function newShop(onMigrate: (old: object) => void = () => {}) {
  const schema = versioned({
    version: 2,
    schema: Old,
    migrate: { 2: (old: { n: number }) => (onMigrate(old), { n: old.n * 100 || old.n }) },
  });
  return pattern({ name: "shop", state: schema, user: schema }, () => {
    collection("prices", { schema });
    collection("own", { schema, scope: "user" });
    collection("shared", { schema, of: "space" });
    return {};
  });
}

const participants = { alice: "OWNER", bob: "WRITE", reader: "READ" } as const;
const at2 = (n: number) => ({ n, $schemaVersion: 2 });

/** A store in which the old pattern has made two pieces, and filled the first. */
async function oldStore(served: boolean, count: number) {
  const folder = tempFolder();
  const options = { participants, served, store: `${folder.path}/store.db` };
  await using test = await startTest({ ...options, patterns: [OldShop] });
  const { space, participants: { alice, bob } } = test;
  const shop = await alice.createPiece(space, OldShop, { id: "root" });
  await alice.createPiece(space, OldShop, { id: "second" });
  await shop.handlers.fill(count);
  await bob.piece<typeof OldShop>(space).handlers.fill(0);
  await alice.cell(space, "item:shared/a").set({ n: 3, isHot: true });
  return { ...folder, options };
}

for (const served of [false, true]) {
  const mode = served ? "served" : "unserved";

  Deno.test(`migrate takes each piece's state and collections by its pattern, ${mode}`, async () => {
    using store = await oldStore(served, 300);
    await using test = await startTest({ ...store.options, patterns: [newShop()] });
    const { space, participants: { alice, bob, reader } } = test;
    const options = { pieces: true, spaces: [space] };
    const read = (id: string) => alice.cell(space, id).get({ fresh: true });

    const ask = (client: object, migrate: PieceMigration) => {
      const input = { space, id: "root", handler: "migrate", value: undefined };
      return sendToPiece(coreOf(client), input, undefined, () => ({ migrate }));
    };
    const slice = { collection: ":item:root:prices/", limit: 1 };
    await assertRejects(() => ask(reader, {}), AuthorizationError);
    await assertRejects(() => ask(reader, { slice }), AuthorizationError);
    const undeclared = { slice: { ...slice, collection: ":item:second:prices/" } };
    await assertRejects(() => ask(alice, undeclared), ValidationError, "declares no collection");

    const dry = await migrate(alice, { ...options, dryRun: true });
    assertEquals(await read("root"), { n: 2 });
    const report = await migrate(alice, options);
    assertEquals(dry, report);
    // The good prices, two states, the shared item, and the caller's own state and item.
    assertEquals(report.migrated, 299 + 2 + 1 + 2);
    assertEquals(
      report.problems.map(({ collection, id, code }) => [collection, id, code]),
      [["root:prices", "i7", "schema"]],
    );
    assertEquals((await migrate(alice, options)).migrated, 0);
    assertEquals([await read("root"), await read("item:root:prices/i299")], [
      at2(200),
      at2(29_900),
    ]);
    for (const id of ["root", "item:root:own/a"]) {
      const own = [alice, bob].map((client) => client.cell(space, id, { scope: "user" }).get());
      assertEquals(await Promise.all(own), [at2(200), { n: 2 }]);
    }
  });

  Deno.test(`a piece's migration loses no edit to a hot item, ${mode}`, async () => {
    using store = await oldStore(served, 0);
    let runs = 0;
    const Shop = newShop((old) => "isHot" in old && runs++);
    await using test = await startTest({ ...store.options, patterns: [Shop] });
    const hot = test.participants.bob.cell<{ n: number }>(test.space, "item:shared/a");
    await hot.get();
    const editing = editUntilOutdated(hot);
    assertEquals((await migrate(test.participants.alice, { pieces: true })).left, 0);
    const edits = await editing;
    assert(runs > 1, "the migration met no conflict");
    assertEquals(await hot.get({ fresh: true }), at2(100 * (3 + edits)));
  });
}

Deno.test("a piece of a pattern that is not known is reported", async () => {
  using store = await oldStore(false, 0);
  await using test = await startTest(store.options);
  const { problems } = await migrate(test.participants.alice, { pieces: true });
  assertEquals(problems.map(({ id, code }) => [id, code]), [["root", "pattern"], [
    "second",
    "pattern",
  ]]);
});

Deno.test("an older host's query on a field that the pattern has renamed is outdated", async () => {
  const schema = versioned({
    version: 2,
    schema: z.object({ count: z.number() }),
    migrate: { 2: ({ n }: { n: number }) => ({ count: n }) },
  });
  const shopOf = <T extends object>(schema: StandardSchemaV1<unknown, T>) =>
    pattern({ name: "shop", state: z.object({}) }, () => ({
      stock: collection("stock", { schema, of: "space" }),
    }));
  const Now = shopOf(schema);
  await using test = await startTest({ patterns: [Now], served: true });
  const { space, participants: { user } } = test;
  await user.collection(space, "stock").cell("tea").set({ n: 1 });
  const now = await user.createPiece(space, Now);
  const page = await now.collections.stock.query({ where: { count: 1 }, orderBy: "$id" }).get();
  assertEquals(page.items, [{ id: "tea", value: { count: 1 } }]);
  const { stock } = user.piece<ReturnType<typeof shopOf<{ n: number }>>>(now.link).collections;
  for (const query of [{ where: { n: 1 } }, { orderBy: "n" }] as const) {
    const error = await assertRejects(() => stock.query(query).get(), ValidationError, '"n"');
    assertEquals(error.code, "outdated");
  }
  await assertRejects(() => stock.cell("tea").key("n").get(), ValidationError, "out of date");
  await assertRejects(() => stock.cell("tea").key("n").set(2), ValidationError, "out of date");
});
