import { assertEquals } from "@std/assert";
import type { Query } from "../../mod.ts";
import { commitOwn } from "../../storage/server/commit/own_commit.ts";
import { noteLedger } from "../../storage/server/indexes/entry_changes.ts";
import { LEDGER_KEY } from "../../storage/server/indexes/index_ledger.ts";
import { MIGRATIONS } from "../../storage/server/store/sqlite/format.ts";
import type { World } from "../support/world.ts";
import { ENTRIES, fatesIn, idOf, watching, withItems } from "./support.ts";

const COUNT = 260;
const LIFETIME = 24_000;
const SHORT_LIVED = { timing: { indexLifetime: LIFETIME } };

/** An index of a field of 100 such characters takes about 300 KB, so one fits in this allowance. */
const SMALL_SPACE = { limits: { spaceBytes: 150_000 } };
const long = (i: number) => `${i}`.padEnd(100, "é");

/** How many indexes have entries, besides the one by id. */
function indexCount({ db }: World): number {
  const sql = `SELECT count(DISTINCT name) AS n FROM ${ENTRIES} WHERE name NOT LIKE '!%'`;
  return db.prepare(sql).get()!.n as number - 1;
}

const by = (orderBy: Query["orderBy"]): Query => ({ orderBy, limit: 1 });

Deno.test("a reader's indexes stay within their allowance, and leave the space to its writers", async () => {
  const item = (i: number) => ({ a: long(i), b: long(i) });
  await using world = await withItems(COUNT, item, SMALL_SPACE);
  const { hers, his } = world;
  const fates = [];
  for (const query of [by("a"), by({ a: "desc" }), by({ a: "asc", b: "asc" }), by("b")]) {
    fates.push(...fatesIn(await his.send(watching([query], 10 + fates.length))));
    assertEquals(indexCount(world), 1);
  }
  assertEquals(fates, ["page", "page", "page", "page"]);
  const [verdict] = await hers.send(hers.commit(":more", "x".repeat(30_000)));
  assertEquals(verdict.type, "commit/applied");
});

Deno.test("an index that can't fit is refused and removed, and displaces no modest member's", async () => {
  const item = (i: number) => ({ n: i, a: "~".repeat(80), b: "~".repeat(80) });
  await using world = await withItems(COUNT, item, { limits: { spaceBytes: 100_000 } });
  await world.hers.send(watching([by("n")]));
  const replies = await world.his.send(watching([by({ a: "asc", b: "asc" })]));
  assertEquals([fatesIn(replies), indexCount(world)], [["indexBytes"], 1]);
});

Deno.test("indexes that writes take past the allowance make way, but rewriting costs none", async () => {
  await using world = await withItems(COUNT, (i) => ({ a: i }), SMALL_SPACE);
  const { hers, his } = world;
  await his.send(watching([by("a"), by({ a: "desc" }), by({ a: "asc", z: "asc" })]));
  await his.send({ type: "unwatch", watches: [10, 11, 12] });
  for (let n = 1; n < 5; n++) await hers.send(world.setting(COUNT, (i) => ({ a: i + n })));
  assertEquals(indexCount(world), 3);
  await hers.send(world.setting(COUNT, (i) => ({ a: long(i) })));
  assertEquals(indexCount(world), 1);
});

Deno.test("an index goes a lifetime after its last use, also if nobody opens its space again", async () => {
  await using world = await withItems(COUNT, (n) => ({ n }), SHORT_LIVED);
  const query = world.bob.client.collection(world.space, "items").query(by({ n: "desc" }));
  query.subscribe(() => {});
  await world.his.send(watching([by("n")]));
  await world.his.send({ type: "unwatch", watches: [10] });
  await world.clock.advance(LIFETIME - 2_000);
  assertEquals(indexCount(world), 2);
  await world.clock.advance(6_000);
  assertEquals(indexCount(world), 1);
  await world.alice.link.unplug();
  await world.bob.link.unplug();
  await world.restart();
  await world.clock.advance(LIFETIME);
  assertEquals(world.db.prepare(`SELECT count(*) AS n FROM ${ENTRIES}`).get()!.n, COUNT);
});

/** A space with an index by `n`, and no ledger. */
async function withOldIndex() {
  const world = await withItems(COUNT, (n) => ({ n: -n }), SHORT_LIVED);
  await world.his.send(watching([by("n")]));
  await world.his.send({ type: "unwatch", watches: [10] });
  await world.clock.advance(2_000);
  const { context } = world.server!;
  await commitOwn(
    context,
    (stage, space) =>
      stage.applyOwn(space, (own) => {
        noteLedger(own.document(LEDGER_KEY));
        own.write(LEDGER_KEY, [["delete", []]]);
      }),
    { spaces: [context.cache.find(world.space)!] },
  );
  return world;
}

Deno.test("an index from before there were ledgers expires, also if it is never used again", async () => {
  await using world = await withOldIndex();
  // This moves the journal into the tables.
  await world.server!.context.store.expire({
    period: { number: 0, startedAt: 0 },
    open: [],
    idle: [],
  });
  world.db.exec(/INSERT INTO entries[^;]*/.exec(MIGRATIONS[4])![0]);
  await world.clock.advance(LIFETIME - 2_000);
  assertEquals(indexCount(world), 1);
  await world.clock.advance(6_000);
  assertEquals(world.db.prepare(`SELECT count(*) AS n FROM ${ENTRIES}`).get()!.n, COUNT);
});

Deno.test("an index from before there were ledgers answers without a rebuild, and then expires", async () => {
  await using world = await withOldIndex();
  const { his } = world;
  let writes = 0;
  world.onCall("write", () => writes++);
  const [{ value }] = await his.send(watching([by("n")], 11));
  assertEquals([Object.keys(value.items), writes], [[idOf(COUNT - 1)], 0]);
  await his.send({ type: "unwatch", watches: [11] });
  await world.clock.advance(LIFETIME + 4_000);
  assertEquals(indexCount(world), 0);
});
