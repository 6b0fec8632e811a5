import { assertEquals } from "@std/assert";
import { at, companySite } from "./company_site.ts";
import { outcome } from "./site.ts";

Deno.test("a URL parameter that a route would ignore is refused, and nothing changes", async () => {
  await using site = await companySite();
  const { admin, dana, org, project, danaIn } = site;
  const state = () =>
    Promise.all(["/api/spaces", at(project, "/history")].map((path) => admin.read(path)));
  const before = await state();
  const requests: [method: string, path: string, body?: object][] = [
    ["PUT", `${danaIn(project)}?until=2099-01-01T00:00:00Z`, { level: "READ" }],
    ["DELETE", `${danaIn(project)}?claer`],
    ["POST", `/api/spaces?parent=${org}`, {}],
    ["GET", `/api/spaces?parent=${org}`],
    ["DELETE", at(project, "?scope=user")],
    ["POST", at(project, "/invites?accessUntil=2099-01-01T00:00:00Z"), {}],
    ["POST", at(project, "/blobs?scope=user"), {}],
    ["PUT", at(project, "/documents/diary?scpoe=user"), {}],
    ["GET", at(project, "/documents/diary/events?scpoe=user")],
    ["POST", at(project, "/collections/notes/items?scpoe=user"), {}],
    ["GET", at(org, `/history?person=${dana.did}`)],
    ["GET", at(org, `/history?principal=${dana.did}&principal=${admin.did}`)],
  ];
  for (const [method, path, body] of requests) {
    assertEquals(await outcome(admin.send(method, path, body)), "400 option", `${method} ${path}`);
  }
  assertEquals(await state(), before);
});
