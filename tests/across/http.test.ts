import { assertEquals } from "@std/assert";
import type { SubtreePage } from "../../mod.ts";
import { eventsOf } from "../http/events.ts";
import { outcome, sharedSite } from "../http/site.ts";

const ranksOf = (page: unknown) =>
  (page as SubtreePage<{ rank: number }>).items.map(({ value }) => value.rank);

/** Project `p` has the ranks `p` and `10 + p`. Bob is a guest in all but the first. */
async function projects() {
  const site = await sharedSite("none");
  const { alice, bob } = site;
  const spaces: string[] = [];
  for (let p = 0; p < 3; p++) {
    const body = { parent: site.space, grants: p > 0 ? { [bob.did]: "READ" } : {} };
    spaces.push((await (await alice.send("POST", "/api/spaces", body)).json()).space);
    for (const rank of [p, 10 + p]) {
      await alice.write(`/api/spaces/${spaces[p]}/collections/tasks/items/t${rank}`, { rank });
    }
  }
  return Object.assign(site, { spaces, tasks: `${site.base}/subtree/collections/tasks` });
}

Deno.test("a guest reads pages and counts across spaces", async () => {
  await using site = await projects();
  const { bob, tasks, spaces } = site;
  const first = await bob.read(`${tasks}/query?orderBy=rank&limit=3`) as SubtreePage<unknown>;
  assertEquals(ranksOf(first), [1, 2, 11]);
  assertEquals(await bob.read(`${tasks}/query?orderBy=rank&after=${first.next}`), {
    items: [{ space: spaces[2], id: "t12", value: { rank: 12 } }],
  });
  assertEquals(await bob.read(`${tasks}/count?where={"rank":{"gt":1}}`), { count: 3 });
  assertEquals(await outcome(bob.fetch(`${tasks}/query?limit=0`)), "400 option");
  assertEquals(await (await site.signIn("carol")).read(`${tasks}/query`), { items: [] });
});

Deno.test("a stream goes on through a revoke, a grant and a write in another space", async () => {
  await using site = await projects();
  const { alice, bob, tasks, spaces } = site;
  await using pages = await eventsOf(bob.fetch(`${tasks}/query/events?orderBy=rank&limit=2`));
  const next = async () => ranksOf((await pages.next())!.data);
  assertEquals(await next(), [1, 2]);
  const entry = `/api/spaces/${spaces[1]}/access/${bob.did}`;
  await alice.write(entry);
  assertEquals(await next(), [2, 12]);
  await alice.write(entry, { level: "READ" });
  assertEquals(await next(), [1, 2]);
  await alice.write(`/api/spaces/${spaces[0]}/collections/tasks/items/hidden`, { rank: -2 });
  await alice.write(`/api/spaces/${spaces[2]}/collections/tasks/items/new`, { rank: -1 });
  assertEquals(await next(), [-1, 1]);
});
