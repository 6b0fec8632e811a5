import { assertEquals } from "@std/assert";
import type { AccessExplanation, HistoryPage, SpaceEntry } from "../../mod.ts";
import { didOf } from "../support/keys.ts";
import { at, companySite } from "./company_site.ts";
import { outcome } from "./site.ts";

Deno.test("a tree is made, listed and explained over HTTP", async () => {
  await using site = await companySite();
  const { admin, dana, org, backend, eng, project, danaIn } = site;
  assertEquals(await dana.read(at(project, "/access")), {
    principals: { [admin.did]: "OWNER" },
    groups: { [eng]: "WRITE" },
    parent: org,
  });
  const spaces = await dana.read("/api/spaces") as SpaceEntry[];
  assertEquals(spaces.length, 4);
  assertEquals(spaces.find(({ space }) => space === project), {
    space: project,
    level: "WRITE",
    parent: org,
  });
  const { reason, entries } = await admin.read(danaIn(project)) as AccessExplanation;
  assertEquals([reason, entries.map(({ space }) => space)], ["group", [project, eng, backend]]);
  assertEquals(await dana.read(danaIn(project)), { level: "WRITE", entries: [] });
  assertEquals(await outcome(dana.fetch(at(project, `/access/${admin.did}`))), "403 level");
  const { items } = await admin.read(at(org, `/history?principal=${dana.did}`)) as HistoryPage;
  assertEquals(items.map(({ space }) => space), [backend, org]);
  assertEquals(await outcome(dana.send("POST", "/api/spaces", { parent: dana.did })), "201");
});

Deno.test("a clear lets groups decide again, and only when it is asked for", async () => {
  await using site = await companySite();
  const { admin, eng, project } = site;
  const entry = site.danaIn(project);
  const reasonAfter = async (path: string, value?: object) => {
    await admin.write(path, value);
    return (await admin.read(entry) as AccessExplanation).reason;
  };
  assertEquals(await reasonAfter(`${entry}?clear=false`), "revoked");
  assertEquals(await outcome(admin.send("DELETE", `${entry}?clear=no`)), "400 option");
  assertEquals(await reasonAfter(`${entry}?clear`), "group");
  const group = at(project, `/access/group:${eng}`);
  assertEquals(await reasonAfter(group), "unlisted");
  assertEquals(await reasonAfter(group, { level: "read" }), "group");

  const login = `did:postern:user:${"ab".repeat(20)}`;
  await admin.write(at(project, `/access/${login}`));
  await admin.write(at(project, `/access/did:postern:user:${"AB".repeat(20)}?clear=true`));
  assertEquals(
    (await admin.read(at(project, `/access/${login}`)) as AccessExplanation).reason,
    "unlisted",
  );
});

Deno.test("a bad parent or group is refused with its cause, and makes nothing", async () => {
  await using site = await companySite();
  const { admin, dana, org, eng, project } = site;
  const other = await site.create({});
  const before = await admin.read("/api/spaces");
  const post = (body: object, who = admin) => outcome(who.send("POST", "/api/spaces", body));
  assertEquals(await post({ parent: org }, dana), "403 level");
  assertEquals(await post({ parent: other }, dana), "403 denied");
  assertEquals(await post({ parent: didOf("missing") }), "403 denied");
  assertEquals(await post({ parent: null }), "400 did");
  assertEquals(await post({ grants: { [`group:${eng}`]: "READ" } }), "400 group");
  assertEquals(await post({ parent: other, grants: { [`group:${eng}`]: "READ" } }), "400 group");
  const change = (method: string, key: string, body?: object) =>
    outcome(admin.send(method, at(project, `/access/${key}`), body));
  assertEquals(await change("PUT", `group:${other}`, { level: "READ" }), "400 group");
  assertEquals(await change("DELETE", `parent:${org}`), "400 parent");
  assertEquals(await change("DELETE", eng), "400 did");
  assertEquals(await admin.read("/api/spaces"), before);
});

Deno.test("only a service lists the roots, another's spaces and the disabled", async () => {
  await using site = await companySite({ serviceDids: [didOf("service")] });
  const { admin, dana, org } = site;
  const service = await site.signIn("service");
  const hers = `/api/spaces?principal=${dana.did}`;
  const spaces = await dana.read(hers);
  await service.write(`/api/disabled/${dana.did}`, {});
  const answers = {
    "/api/roots": { items: [{ space: org }] },
    "/api/disabled": { items: [dana.did] },
    [hers]: spaces,
  };
  for (const [path, answer] of Object.entries(answers)) {
    assertEquals(await service.read(path), answer);
    assertEquals(await outcome(admin.fetch(path)), "403 service");
  }
  assertEquals(await service.read(`/api/roots?after=${org}&limit=1`), { items: [] });
  assertEquals(await outcome(service.fetch("/api/roots?limit=1001")), "400 option");
  assertEquals(await outcome(service.fetch("/api/disabled?after=1")), "400 option");
});
