import { assertEquals } from "@std/assert";
import * as z from "zod";
import { type Page, versioned } from "../../mod.ts";
import { collection, computed, pattern } from "../../runner/builder/mod.ts";
import { sharedSite } from "../http/site.ts";
import { World } from "../support/world.ts";
import { withItems } from "./support.ts";

const Issue = z.object({
  status: z.string(),
  labels: z.array(z.string()),
  by: z.object({ name: z.string() }),
});
const ISSUES = Object.entries({
  a: { status: "open", labels: ["bug"], by: { name: "Zoe" } },
  b: { status: "open", labels: ["ui", "bug"], by: { name: "émile" } },
  c: { status: "done", labels: ["bug"], by: { name: "Al" } },
  d: { status: "open", labels: [], by: { name: "Bo" } },
});
const where = { labels: { contains: "bug" }, status: { ne: "done" } };
const QUERY = { where, orderBy: { "$.by.name": "asc-folded" } } as const;

const idsIn = (page: unknown) => (page as Page<unknown>)?.items.map(({ id }) => id).join("");

Deno.test("HTTP takes members, ne and a nested, folded order", async () => {
  await using site = await sharedSite("READ");
  const issues = `${site.base}/collections/issues`;
  for (const [id, issue] of ISSUES) await site.alice.write(`${issues}/items/${id}`, issue);
  const path = `${issues}/query?where=${JSON.stringify(where)}&orderBy=$.by.name:asc-folded`;
  assertEquals(idsIn(await site.bob.read(path)), "ba");
});

const Tracker = pattern({ name: "tracker", state: z.object({}) }, () => {
  const issues = collection("issues", { of: "space", schema: Issue });
  return { issues, bugs: computed(() => idsIn(issues.query(QUERY))) };
});

for (const place of ["on the client", "served"]) {
  Deno.test(`a pattern takes members, ne and a nested, folded order, ${place}`, async () => {
    await using world = new World();
    if (place === "served") world.serve([Tracker]);
    else world.patterns = [Tracker];
    const { client } = await world.join("alice");
    const piece = await client.createPiece(await client.createSpace(), Tracker);
    const issues = client.collection(piece.space, "issues");
    await Promise.all(ISSUES.map(([id, issue]) => issues.cell(id).set(issue)));
    assertEquals(await piece.outputs.bugs.get({ fresh: true }), "ba");
    assertEquals(idsIn(await piece.collections.issues.query(QUERY).get({ fresh: true })), "ba");
  });
}

Deno.test("a pending write to an array or a nested field changes the page at once", async () => {
  await using world = await withItems(4, (i) => ISSUES[i][1]);
  const issues = world.alice.client.collection(world.space, "items", { schema: Issue });
  const list = issues.query(QUERY);
  list.subscribe(() => {});
  await list.get();
  const shown = () => list.state.status === "ready" && idsIn(list.state.value);
  const renamed = issues.cell("i0000").key("by").key("name").set("ADAM");
  assertEquals(shown(), "i0000i0001");
  const unlabelled = issues.cell("i0001").key("labels").set(["ui"]);
  assertEquals(shown(), "i0000");
  await Promise.all([renamed, unlabelled]);
});

Deno.test("older items are tested as they are once migrated, also by a member that is kept", async () => {
  const schema = versioned({
    version: 2,
    schema: Issue,
    migrate: { 2: ({ name, ...rest }: { name: string }) => ({ ...rest, by: { name } }) },
    keeps: ["labels"],
  });
  await using world = await withItems(300, (i) => {
    const { by, ...rest } = ISSUES[Math.min(i, 3)][1];
    return i === 0 ? { ...rest, by, $schemaVersion: 2 } : { ...rest, ...by };
  });
  const issues = world.bob.client.collection(world.space, "items", { schema });
  assertEquals(idsIn(await issues.query(QUERY).get()), "i0001i0000");
});
