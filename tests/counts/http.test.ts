import { assertEquals } from "@std/assert";
import { eventsOf } from "../http/events.ts";
import { sharedSite } from "../http/site.ts";

Deno.test("a count is read and followed over HTTP", async () => {
  await using site = await sharedSite();
  const { alice, bob } = site;
  const tasks = `${site.base}/collections/tasks`;
  await alice.write(`${tasks}/items/a`, { title: "Paint", labels: ["in", "out"] });
  await alice.write(`${tasks}/items/b`, { title: "Sand", labels: ["in"] });
  const answer = async (query: string) => {
    const response = await bob.fetch(`${tasks}/count?${query}`);
    const body = await response.json();
    return response.ok ? body : response.status;
  };
  assertEquals(await answer('where={"title":{"ne":"Sand"}}'), { count: 1 });
  assertEquals(await answer("search=san&searchFields=title&by=labels"), {
    counts: [{ value: "in", count: 1 }],
  });
  for (const bad of ["by=", "limit=1", "where=["]) assertEquals(await answer(bad), 400);

  await using events = await eventsOf(bob.fetch(`${tasks}/count/events`));
  await alice.write(`${tasks}/items/b`, { title: "Wax" });
  await alice.write(`${tasks}/items/a`);
  assertEquals(await events.take(2), [["count", { count: 2 }], ["count", { count: 1 }]]);
});
