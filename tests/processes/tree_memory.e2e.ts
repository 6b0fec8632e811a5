import { assert, assertEquals, assertRejects } from "@std/assert";
import { makeCompany, person } from "../../bench/support/company.ts";
import { type DID, Identity, LimitError, RuntimeClient } from "../../mod.ts";
import { serverProcess } from "../support/process.ts";

const TREES = 10;
const grants = Object.fromEntries(
  Array.from({ length: 12_000 }, (_, i) => [person(i).padEnd(250, "x"), "READ" as const]),
);

Deno.test("in 256 MB of heap, one who builds and opens large trees is refused, and a company works on", async () => {
  await using server = await serverProcess(["--port=0", "--store=:memory:"], [
    "--v8-flags=--max-old-space-size=256",
  ]);
  const connect = async () =>
    RuntimeClient.connect({ url: server.url, identity: await Identity.generate() });
  await using admin = await connect();
  await using dana = await connect();
  await using greedy = await connect();
  const size = { members: 50_000, groups: 200, projects: 5_000 };
  const { org, projects } = await makeCompany(admin, size, [dana.principal]);
  const note = dana.cell(projects[0], "note");
  await note.set("before");

  const roots: DID[] = [];
  while (roots.length < TREES) {
    const parent = await greedy.createSpace({ grants });
    for (let i = 0; i < 3; i++) await greedy.createSpace({ parent, grants });
    roots.push(parent);
  }
  const grow = async () => {
    for (let i = 0; i < 6; i++) await greedy.createSpace({ parent: roots[0], grants });
  };
  assertEquals((await assertRejects(grow, LimitError)).code, "treeMemory");

  const opens = roots.slice(1).map((root) =>
    greedy.cell(root, "note").get().then(() => "open", ({ code }) => code)
  );
  await note.set("during");
  const outcomes = await Promise.all(opens);
  assertEquals(new Set(outcomes), new Set(["open", "treeMemory"]));
  assert(outcomes.filter((outcome) => outcome === "open").length <= 2);
  await note.set("after");
  await admin.revokeSpaceAccess(org, dana.principal);
  assertEquals((await admin.explainAccess(projects[0], dana.principal)).reason, "revoked");
});
