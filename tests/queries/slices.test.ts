import { assert, assertEquals } from "@std/assert";
import type { Query } from "../../mod.ts";
import type { Json } from "../../protocol/json/json.ts";
import { record } from "../support/observe.ts";
import { idOf, watching, withItems } from "./support.ts";

const times = <T>(length: number, make: (i: number) => T) =>
  Array.from({ length }, (_, i) => make(i));

/** Queries that no index decides. Only the first two items and the last match. */
const scans = (count: number): Query[] =>
  times(count, (gt) => ({ where: { p: { gt } }, orderBy: "$id", limit: 1 }));
const sparse = () => withItems(640, (i) => ({ p: i < 2 || i === 639 ? 100 : 0 }));

Deno.test("a delete is answered before the refills that it causes, which share their reads", async () => {
  await using world = await sparse();
  const { hers, his } = world;
  await his.send(watching(scans(40)));
  hers.link.clearRecord();
  his.link.clearRecord();
  const verdictsAtScan: number[] = [];
  world.onCall("scanIndex", () => verdictsAtScan.push(hers.link.count("commit/applied")));
  await hers.send(world.setting(2, () => undefined));
  assertEquals(verdictsAtScan.filter((verdicts) => verdicts === 0).length, 1);
  assert(verdictsAtScan.length <= 8, `${verdictsAtScan.length} scans, for 5 slices of 40 queries`);
  assertEquals(his.link.receivedText.split(idOf(639)).length - 1, 40);
});

Deno.test("another principal's query is answered within a few slices of someone's long scans", async () => {
  await using world = await sparse();
  // Each starts at another item, so they share no reads.
  const apart = times(20, (i): Query => ({
    where: { $id: { gt: idOf(2 + i) }, p: { gt: 0 } },
    orderBy: "$id",
  }));
  let [count, waited] = [0, 0];
  world.hers.link.clearRecord();
  world.onCall("scanIndex", () => {
    if (++count === 1) world.hers.send(watching([{ limit: 1 }]));
    if (world.hers.link.count("watch/document") === 0) waited++;
  });
  await world.his.send(watching(apart));
  assert(count >= 100 && waited < 50, `It waited for ${waited} of ${count} slices`);
});

Deno.test("a full page is pending until it is known whether more follow", async () => {
  await using world = await withItems(2_600, (i) => ({ p: i < 2 ? 1 : 0 }));
  const query = world.bob.client.collection(world.space, "items").query(scans(1)[0]);
  const states = record(query);
  await query.get();
  await world.hers.send(world.setting(1, () => undefined));
  assertEquals(
    states.flatMap((s) =>
      s.status === "ready" ? [[s.value.items[0].id, !!s.value.next, s.pending]] : []
    ),
    [[idOf(0), true, false], [idOf(1), true, true], [idOf(1), false, false]],
  );
});

Deno.test("a write that changes very many of one principal's pages marks the last as pending", async () => {
  await using world = await withItems(1, () => ({ n: 0 }));
  const { hers, his } = world;
  await his.send(watching(times(1_100, (i) => ({ where: { n: { gte: -i } } }))));
  await hers.send(watching([{ limit: 7 }]));
  his.link.clearRecord();
  const own = await hers.send(world.setting(1, () => ({ n: 1, note: "new" })));
  const marked = his.link.received.filter(({ patch }) => `${patch}` === "set,filling,true");
  assertEquals([marked.length, his.link.receivedText.split('"new"').length - 1], [80, 1_100]);
  assertEquals(own.map(({ type }) => type), ["commit/applied", "watch/change"]);
});

Deno.test("a page that fell behind and one that did not each get their own edit of an item", async () => {
  const text = "x".repeat(200);
  await using world = await withItems(2, (i): Json => i === 0 ? { n: 0 } : { text, x: 1, y: 1 });
  await world.his.send(watching(times(1_100, (i) => ({ where: { n: { gte: -i } } }))));
  const queries = [world.alice, world.bob].map(({ client }, i) =>
    client.collection(world.space, "items").query({ limit: 7 + i })
  );
  queries.forEach((query) => record(query));
  await Promise.all(queries.map((query) => query.get()));
  const last = { text, x: 2, y: 1 };
  const first = world.setting(2, (i): Json => i === 0 ? { n: 1 } : { text, x: 2, y: 2 });
  const second = [world.hers.commit(`:item:items/${idOf(1)}`, last)];
  // It is in the next batch, before Bob's last pages have caught up.
  world.onCall("write", () => second.length > 0 && world.hers.send(second.pop()!));
  await world.hers.send(first);
  for (const query of queries) assertEquals((await query.get()).items[1].value, last);
});

Deno.test("a large write empties pages that would take too long to follow it, and they fill again", async () => {
  await using world = await withItems(200, (n) => ({ n }));
  const items = world.bob.client.collection<{ n: number }>(world.space, "items");
  await world.his.send(watching(times(70, (i) => ({ where: { n: { gte: -1 - i } }, limit: 200 }))));
  const query = items.query({ orderBy: "n", limit: 200 });
  const states = record(query);
  await query.get();
  await world.hers.send(world.setting(200, (i) => ({ n: 1_000 - i })));
  assert(world.his.link.receivedText.includes('["set",["items"],{}]'));
  const final = states.flatMap((s) => s.status === "ready" && !s.pending ? [s.value.items] : []);
  assertEquals(final.map((page) => page.map(({ value }) => value.n)), [
    times(200, (i) => i),
    times(200, (i) => 801 + i),
  ]);
});

Deno.test("an index is built in small writes, in the order of its keys", async () => {
  await using world = await withItems(1_100, (n) => ({ n: n * 7 % 1_100 }));
  const writes: string[][] = [];
  world.faults.onDurable = ({ entries = [] }) =>
    entries.length > 2 && writes.push(entries.map(({ key }) => key));
  await world.his.send(watching([{ orderBy: "n" }]));
  assertEquals(writes.map(({ length }) => length), [1_024, 76]);
  assertEquals(writes.flat(), writes.flat().sort());
});

Deno.test("a query reads only the items that an open one with a lower limit lacks", async () => {
  await using world = await withItems(640, (i) => ({ p: i }));
  await world.hers.send(watching([{ orderBy: "p", limit: 500 }]));
  let scans = 0;
  world.onCall("scanIndex", () => scans++);
  world.his.link.clearRecord();
  await world.his.send(watching([{ orderBy: "p", limit: 600 }]));
  const sent = world.his.link.receivedText.match(/(?<="p":)\d+/g)!.map(Number);
  assertEquals([sent, scans], [times(600, (i) => i), 1]);
});
