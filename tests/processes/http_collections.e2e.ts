import { assertEquals, assertNotEquals } from "@std/assert";
import { Identity, type Page, RuntimeClient } from "../../mod.ts";
import { seedOf } from "../support/keys.ts";
import { eventsOf } from "../http/events.ts";
import { outcome, sharedSite } from "../http/site.ts";

const ranksOf = (page: unknown) =>
  (page as Page<{ rank: number }>).items.map(({ value }) => value.rank);

async function board(options?: Parameters<typeof sharedSite>[1]) {
  const site = await sharedSite("READ", options);
  const tasks = `${site.base}/collections/tasks`;
  for (const rank of [3, 1, 4, 2]) await site.alice.write(`${tasks}/items/t${rank}`, { rank });
  return Object.assign(site, { tasks });
}

Deno.test("an item is added, read, replaced on a condition, and deleted", async () => {
  await using site = await board();
  const { alice, bob, tasks, base } = site;
  const added = await alice.send("POST", `${tasks}/items`, { rank: 9 });
  const [{ id }, tag] = [await added.json(), added.headers.get("etag")!];
  const item = `${tasks}/items/${id}`;
  assertEquals([added.status, await bob.read(item)], [201, { rank: 9 }]);
  assertEquals(await bob.read(`${base}/documents/item:tasks%2F${id}`), { rank: 9 });
  const replace = () => outcome(alice.send("PUT", item, { rank: 8 }, { "if-match": tag }));
  assertEquals([await replace(), await replace()], ["204", "412 ConflictError"]);
  await alice.write(item);
  assertEquals(await outcome(bob.fetch(item)), "404 absent");
  assertEquals(await outcome(bob.send("POST", `${tasks}/items`, {})), "403 level");
});

Deno.test("a query comes in pages, and a per-user one has only the caller's items", async () => {
  await using site = await board();
  const { alice, bob, tasks } = site;
  const path = `${tasks}/query?where={"rank":{"gt":1}}&orderBy=rank: DESC&limit=2`;
  const first = await bob.read(path) as Page<unknown>;
  const rest = await bob.read(`${path}&after=${first.next}`);
  assertEquals([ranksOf(first), rest], [[4, 3], { items: [{ id: "t2", value: { rank: 2 } }] }]);
  await outcome(alice.send("POST", `${tasks}/items?scope=user`, { rank: 7 }));
  const own = `${tasks}/query?scope=user`;
  assertEquals([ranksOf(await alice.read(own)), ranksOf(await bob.read(own))], [[7], []]);
});

Deno.test("a query that is wrong or too large is refused, as a stream too", async () => {
  await using site = await board({ limits: { queryBytes: 30 } });
  const cases = {
    "where={rank}": "400 json",
    'where={"rank":{"near":1}}': "400 query",
    "orderBy=rank:up": "400 query",
    "orderby=rank": "400 option",
    "limit=many": "400 option",
    "after=nowhere": "400 query",
    "limit=4": "413 queryBytes",
    "limit=1": "200",
  };
  for (const route of ["query", "query/events"]) {
    for (const [search, expected] of Object.entries(cases)) {
      assertEquals(
        await outcome(site.bob.fetch(`${site.tasks}/${route}?${search}`)),
        expected,
        search,
      );
    }
  }
  assertEquals(await outcome(site.bob.fetch(`${site.base}/collections/a%2Fb/query`)), "400 id");
});

Deno.test("a query's stream of whole pages sends each, resumes, and ends with a revoke", async () => {
  await using site = await board();
  const { alice, bob, tasks } = site;
  const path = `${tasks}/query/events?orderBy=rank&limit=2&whole=true`;
  const { ticket } = await (await bob.fetch(path, { method: "POST" })).json();
  const another = fetch(`${site.url}${path}&scope=user&ticket=${ticket}`);
  assertEquals((await another.then((response) => response.json())).code, "unauthenticated");
  await using events = await eventsOf(fetch(`${site.url}${path}&ticket=${ticket}`));
  const first = (await events.next())!;
  await using resumed = await eventsOf(bob.fetch(`${path}&lastEventId=${first.id}`));
  await alice.write(`${tasks}/items/t9`, { rank: 9 });
  await alice.write(`${tasks}/items/t1`);
  const second = (await events.next())!;
  assertEquals([first.type, ranksOf(first.data), ranksOf(second.data)], ["page", [1, 2], [2, 3]]);
  assertNotEquals(first.id, second.id);
  assertEquals(await resumed.next(), second);
  await alice.write(site.bobsEntry);
  await alice.write(`${tasks}/items/t2`);
  assertEquals((await events.take()).map(([type]) => type), ["denied"]);
});

Deno.test("a stream whose page outgrows the limit says so, and ends", async () => {
  await using site = await board({ limits: { queryBytes: 100 } });
  await using events = await eventsOf(site.bob.fetch(`${site.tasks}/query/events`));
  await site.alice.write(`${site.tasks}/items/long`, "x".repeat(100));
  const [[first], [second, error]] = await events.take();
  assertEquals([first, second, (error as { code: string }).code], ["page", "failed", "queryBytes"]);
});

Deno.test("a query's stream leaves out a page that is short while its index is built", async () => {
  await using site = await board();
  const { bob, tasks } = site;
  await using events = await eventsOf(bob.fetch(`${tasks}/query/events?orderBy=rank&limit=1`));
  await events.next();
  const identity = await Identity.fromSeed(seedOf("alice"));
  await using client = await RuntimeClient.connect({ url: site.url, identity });
  await client.transact(site.space, (tx) => {
    for (let rank = 5; rank < 265; rank++) tx.item("tasks", `t${rank}`).set({ rank });
  });
  await client.transact(
    site.space,
    (tx) => ["t1", "t2"].forEach((id) => tx.item("tasks", id).delete()),
  );
  assertEquals(ranksOf((await events.next())!.data), [3]);
});
