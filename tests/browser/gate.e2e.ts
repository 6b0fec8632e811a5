import { assertEquals } from "@std/assert";
import { UNSANITIZED } from "./browser.ts";
import { scene } from "./fixture/scene.ts";

Deno.test("a page boots with no 401, and its own EventSource works", UNSANITIZED, async () => {
  await using s = await scene();
  const { page } = s;
  const space = await s.newSpace("READ");
  const cell = s.alice.cell(space, "note");
  await cell.set("first");
  const statuses: number[] = [];
  page.on("response", (response) => statuses.push(response.status()));
  const path = `/api/spaces/${space}/documents/note`;
  const url = s.url.replace(/^ws/, "http");

  const bodies = await page.evaluate<string[]>(`
    t.source = t.identityToken(t.identity);
    t.gate = new t.AuthGate({
      url: "${url}",
      token: async (request) => t.token = await t.source(request),
    });
    Promise.all([1, 2, 3, 4, 5].map(async () => (await t.gate.fetch("${path}")).text()))`);
  assertEquals(bodies.filter((body) => body.includes("first")).length, 5);

  await page.evaluate(`(async () => {
    t.heard = [];
    const { ticket } = await (await t.gate.fetch("${path}/events", { method: "POST" })).json();
    t.stream = new EventSource(new URL("${path}/events?ticket=" + ticket, "${url}"));
    for (const type of ["document", "denied"]) {
      t.stream.addEventListener(type, () => t.heard.push(type));
    }
  })()`);
  await page.waitForFunction("t.heard.length === 1");
  await cell.set("second");
  await page.waitForFunction("t.heard.length === 2");
  assertEquals([statuses.filter((status) => status >= 400), page.errors], [[], []]);
  await s.alice.revokeSpaceAccess(space, s.bob);
  await page.waitForFunction("t.heard.length === 3");
  assertEquals(await page.evaluate("t.heard"), ["document", "document", "denied"]);
});
