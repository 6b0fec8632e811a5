import { checkCountsBesideCommits } from "../counts/beside_commits.ts";
import { join, postgresForFile, soon, startSite } from "./support.ts";

const postgres = await postgresForFile();

Deno.test("counts that are made while the items change equal a plain count, in a cluster", async () => {
  await using site = await startSite(postgres, 2);
  await using alice = await join(site.url, "alice");
  await using bob = await join(site.url, "bob");
  using stack = new DisposableStack();
  await soon(checkCountsBesideCommits([alice.client, bob.client], 2, (commit) => {
    stack.adopt(setInterval(commit, 5), clearInterval);
  }));
});
