import { assertEquals, assertRejects, assertStringIncludes } from "@std/assert";
import * as z from "zod";
import { LimitError, StoreError, versioned } from "../../mod.ts";
import { collection, computed, handler, pattern } from "../../runner/builder/mod.ts";
import { eventsOf } from "../http/events.ts";
import { outcome, sharedSite } from "../http/site.ts";
import { keptLaptop, values } from "../offline/kept_laptop.ts";
import { idOf } from "../queries/support.ts";
import { record } from "../support/observe.ts";
import { World } from "../support/world.ts";
import { idsIn, type Note, search, withNotes } from "./support.ts";

Deno.test("a search follows writes, shows one's own at once, and grows", async () => {
  await using world = await withNotes();
  const notes = world.notes(world.alice);
  const list = notes.query({ search: search("W59 not"), orderBy: { n: "desc" }, limit: 2 });
  const numbers = () => values(list).map(({ n }) => n);
  record(list);
  await list.get();
  assertEquals(numbers(), [599, 598]);
  const added = notes.add({ title: "w59, nothing", n: 1_000 });
  assertEquals(numbers(), [1_000, 599]);
  await notes.cell(await added).delete();
  await notes.cell(idOf(599)).key("title").set("Other");
  await list.more();
  assertEquals(numbers(), [598, 597, 596, 595]);
  assertEquals(await world.found("oth"), [idOf(599)]);
  await world.restart();
  assertEquals([numbers(), await world.found("w599")], [[598, 597, 596, 595], []]);
});

Deno.test("writes that land during a build are in the index", async () => {
  await using world = await withNotes();
  let scans = 0;
  world.onCall("scanItems", () => {
    if (++scans === 1) {
      world.hers.send(world.setting(2, (i) => i ? { title: "Late", n: 1 } : undefined));
    }
  });
  await world.found("w500x");
  await world.idle();
  const built = scans;
  assertEquals([await world.found("late"), await world.found("w0x")], [[idOf(1)], []]);
  assertEquals([await world.found("note", { limit: 1 }), scans], [[idOf(2)], built]);
});

Deno.test("a large batch leaves its items for the next search to read", async () => {
  await using world = await withNotes();
  // Its window ends before the items that change, so no open search needs them.
  await world.found("w59", { orderBy: { n: "desc" }, limit: 1 });
  const long = (n: number) => ({ title: `${"filler ".repeat(300)} v${n}x`, n });
  await world.hers.send(world.setting(400, long));
  await world.notes(world.alice).cell(idOf(398)).delete();
  let reads = 0;
  world.onCall("readTexts", () => reads++);
  const newest = { orderBy: { n: "desc" } } as const;
  assertEquals([await world.found("v399x", newest), reads > 0], [[idOf(399)], true]);
  assertEquals(await world.found("v398x", newest), []);
  assertEquals((await world.found("note", { ...newest, limit: 300 })).length, 200);
});

Deno.test("the whole of a long field is searched, also after it changes", async () => {
  await using world = await withNotes({}, 3);
  const long = (end: string) => ({ title: `${"filler ".repeat(60_000)}${end}`, n: 0 });
  await world.hers.send(world.setting(1, () => long("omega")));
  const list = world.notes(world.bob).query({ search: search("fill omega") });
  record(list);
  assertEquals(idsIn(await list.get()), [idOf(0)]);
  await world.hers.send(world.setting(1, () => long("zeta")));
  assertEquals([idsIn(await list.get({ fresh: true })), await world.found("zeta")], [[], [
    idOf(0),
  ]]);
});

Deno.test("a common word's first page needs no build, and a rare one's does", async () => {
  await using world = await withNotes();
  let scans = 0;
  world.onCall("scanItems", () => scans++);
  assertEquals([(await world.found("note", { limit: 200 })).length, scans], [200, 0]);
  assertEquals([await world.found("w599x"), scans > 0], [[idOf(599)], true]);
});

Deno.test("a write that the store refuses is not in the indexes", async () => {
  await using world = await withNotes();
  await world.found("w500x");
  world.faults.intercept = (call, perform) =>
    call === "write"
      ? Promise.reject(new StoreError("Full", { code: "write", outcome: "rejected" }))
      : perform();
  const title = world.notes(world.alice).cell(idOf(400)).key("title");
  await assertRejects(() => title.set("Lost"), StoreError);
  world.faults.intercept = (_, perform) => perform();
  assertEquals([await world.found("lost"), await world.found("w400x")], [[], [idOf(400)]]);
});

Deno.test("words that are longer than an index keeps are told apart", async () => {
  await using world = await withNotes();
  const stem = "s".repeat(64);
  await world.hers.send(world.setting(2, (n) => ({ title: stem + n, n })));
  assertEquals([await world.found(`${stem}1`), (await world.found(stem)).length], [[idOf(1)], 2]);
});

Deno.test("a search has only its principal's items, and none of a deleted space", async () => {
  await using world = new World();
  const [alice, bob] = [await world.join("alice"), await world.join("bob")];
  const fill = (space: string, title: string, scope?: "user") =>
    alice.client.transact(space, (tx) => {
      for (let n = 0; n < 300; n++) tx.item("items", title + n, { scope }).set({ title });
    });
  const first = async (who: typeof alice, space: string, text: string, scope?: "user") =>
    idsIn(
      await who.client.collection(space, "items", { scope }).query({
        search: search(text),
        limit: 1,
      }).get({ fresh: true }),
    );
  const space = await alice.client.createSpace({ grants: { [bob.did]: "READ" } });
  await fill(space, "secret", "user");
  assertEquals(await first(alice, space, "sec", "user"), ["secret0"]);
  assertEquals([await first(bob, space, "sec", "user"), await first(bob, space, "sec")], [[], []]);

  await fill(alice.did, "old");
  assertEquals(await first(alice, alice.did, "old"), ["old0"]);
  await alice.client.deleteSpace(alice.did);
  await world.clock.advance(10_000);
  const again = await world.join("alice");
  await again.client.collection(alice.did, "items").cell("z").set({ title: "older" });
  assertEquals(await first(again, alice.did, "ol"), ["z"]);
});

Deno.test("too many words fail the query, and do not throw", async () => {
  await using world = await withNotes({}, 1);
  const text = (count: number) => Array.from({ length: count }, (_, i) => i).join(" ");
  const query = world.notes(world.bob).query({ search: search(text(65)) });
  assertEquals((await assertRejects(() => query.get(), LimitError)).code, "searchWords");
  assertEquals(await world.found(text(64)), []);
});

Deno.test("whoever has the most makes way in memory, and a search that can't fit fails", async () => {
  await using world = await withNotes({ limits: { searchMemory: 450_000 } });
  const { alice, space } = world;
  await world.found("w1x");
  await alice.client.transact(space, (tx) => {
    const words = (n: number) => Array.from({ length: 50 }, (_, i) => `a${n}b${i}`).join(" ");
    for (let n = 0; n < 300; n++) tx.item("wordy", `${n}`).set({ title: words(n) });
  });
  const wordy = alice.client.collection(space, "wordy").query({ search: search("a1b") });
  // Bob's indexes take more than half, so they go first. Hers still do not fit.
  assertEquals((await assertRejects(() => wordy.get(), LimitError)).code, "searchMemory");
  assertEquals(await world.found("w2x"), [idOf(2)]);

  world.options = { limits: { searchMemory: 1_000_000 } };
  await world.restart();
  await world.found("w3x");
  await assertRejects(() => wordy.get(), LimitError);
  let scans = 0;
  world.onCall("scanItems", () => scans++);
  assertEquals([await world.found("w4x"), scans], [[idOf(4)], 0]);
});

Deno.test("a collection keeps 32 indexes, at the cost of whoever has asked for the most", async () => {
  await using world = await withNotes({}, 260);
  await world.found("w1x");
  const hers = (i: number, text: string) =>
    world.found(text, { orderBy: `field${i}` as "n" }, world.alice);
  // To use his indexes does not make them hers to lose.
  await world.found("w3x", {}, world.alice);
  for (let i = 0; i < 32; i++) await hers(i, "w3x");
  let scans = 0;
  world.onCall("scanItems", () => scans++);
  assertEquals([await world.found("w2x"), await hers(31, "w2x"), scans], [[idOf(2)], [idOf(2)], 0]);
  assertEquals([await hers(0, "w2x"), scans > 0], [[idOf(2)], true]);
});

Deno.test("older items are searched as they are once migrated", async () => {
  await using world = await withNotes();
  const schema = versioned({
    version: 2,
    schema: z.object({ name: z.string() }),
    migrate: { 2: ({ title }: Note) => ({ name: title }) },
  });
  const notes = world.alice.client.collection(world.space, "items", { schema });
  await notes.cell("new").set({ name: "w7x" });
  const page = await notes.query({ search: { text: "w7x", fields: ["name"] } }).get();
  assertEquals(idsIn(page), [idOf(7), "new"]);
});

Deno.test("a kept search shows the server's verdict, and a new one searches the device", async () => {
  await using world = await keptLaptop();
  const { alice, bob, space } = world;
  const notes = (who: typeof bob) => who.client.collection<Note>(space, "items");
  for (const [n, title] of ["打开页面", "页面 two"].entries()) {
    await notes(alice).cell(`${n}`).set({ title, n });
  }
  await notes(bob).query({ search: search("页面") }).get();
  await world.quit(bob);

  // This device's runtime has no dictionary, and so finds no word in the middle of a run.
  const { segment } = Intl.Segmenter.prototype;
  Intl.Segmenter.prototype.segment = (segment) => [{ segment }] as unknown as Intl.Segments;
  try {
    const tab = await world.offline();
    assertEquals(idsIn(await notes(tab).query({ search: search("页面") }).get()), ["0", "1"]);
    const unasked = await notes(tab).query({ search: search("页") }).get();
    assertEquals([idsIn(unasked), unasked.incomplete], [["1"], true]);
  } finally {
    Intl.Segmenter.prototype.segment = segment;
  }
});

const Wiki = pattern({ name: "wiki", state: z.object({}) }, () => {
  const pages = collection<Note>("items", { of: "space" });
  const about = (text: string) => pages.query({ search: search(text) })?.items;
  return {
    cats: computed(() => about("cat")?.length),
    start: handler((title: string) => about(title)!.length === 0 && !!pages.add({ title, n: 0 })),
  };
});

for (const where of ["on the client", "served"]) {
  Deno.test(`a pattern's outputs and handlers search, ${where}`, async () => {
    await using world = await withNotes();
    if (where === "served") world.serve([Wiki]);
    else world.patterns = [Wiki];
    const { client } = await world.join("alice");
    const { handlers, outputs } = await client.createPiece(world.space, Wiki);
    const titles = ["Cats", "cat", "w7x", "Catalogue"];
    assertEquals(await Promise.all(titles.map((title) => handlers.start(title))), [
      true,
      false,
      false,
      true,
    ]);
    assertEquals(await outputs.cats.get({ fresh: true }), 2);
  });
}

Deno.test("a search is read and followed over HTTP", async () => {
  await using site = await sharedSite("READ");
  const { alice, bob } = site;
  const notes = `${site.base}/collections/notes`;
  await alice.write(`${notes}/items/a`, { title: "Café", body: "Open late" });
  await alice.write(`${notes}/items/b`, { title: "Cafeteria" });
  const asked = "search=cafe+LAT&searchFields=title, body";
  assertEquals(idsIn(await bob.read(`${notes}/query?${asked}`) as never), ["a"]);
  await using events = await eventsOf(bob.fetch(`${notes}/query/events?${asked}&whole=true`));
  await events.next();
  await alice.write(`${notes}/items/c`, { title: "Caffè? Cafe latte" });
  assertStringIncludes(JSON.stringify(await events.next()), "latte");
  for (const half of ["search=cafe", "searchFields=title"]) {
    assertEquals(await outcome(bob.fetch(`${notes}/query?${half}`)), "400 query");
  }
});
