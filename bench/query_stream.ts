// Counts the bytes that a query's event stream sends while items are added to its page.
import { sharedSite } from "../tests/http/site.ts";

const INSERTS = 500;

for (const parameters of ["limit=1000", "limit=1000&whole=true"]) {
  await using site = await sharedSite();
  const tasks = `${site.base}/collections/tasks`;
  const response = await site.bob.fetch(`${tasks}/query/events?${parameters}`);
  if (!response.ok) throw new Error(await response.text());
  const sent = response.bytes();
  const start = performance.now();
  for (let n = 0; n < INSERTS; n++) {
    await site.alice.write(`${tasks}/items/task${n}`, { n, text: "x".repeat(170) });
  }
  // A revoke ends the stream, after all that came before it.
  await site.alice.write(site.bobsEntry);
  const { length } = await sent;
  console.log(`?${parameters}: ${length} bytes in ${Math.round(performance.now() - start)} ms`);
}
