import { assert, assertEquals } from "@std/assert";
import { compileErrors, validate } from "@readme/openapi-parser";
import { STREAM_PATH } from "../../storage/endpoint/stream_path.ts";
import { httpRoutes } from "../../storage/server/http/api.ts";
import { routeTable } from "../../storage/server/http/route_table.ts";
import { overHttp } from "../serving/fixture/over_http.ts";
import { portal } from "../serving/fixture/portal.ts";
import { didOf } from "../support/keys.ts";
import { openApiClient } from "./openapi_client.ts";
import { signIn, startSite } from "./site.ts";

const documentAt = async (url: string) => await (await fetch(`${url}/api/openapi.json`)).json();

Deno.test("the OpenAPI document is valid, and needs no token", async () => {
  await using site = await startSite();
  const document = await documentAt(site.url);
  const result = await validate(structuredClone(document), { resolve: { external: false } });
  assert(result.valid && result.warnings.length === 0, compileErrors(result));
  assertEquals(document.openapi, "3.1.0");
});

Deno.test("the server has the routes of its document and no others", async () => {
  await using site = await startSite();
  const listed = [...openApiClient(await documentAt(site.url)).operations.values()];
  const answered = httpRoutes(site.server, () => []).routes.filter(({ method }) => method !== "ALL")
    .map(({ method, path }) => `${method} ${path.replace(/:(\w+)/g, "{$1}")}`);
  // The check of tokens answers a POST to each path that `STREAM_PATH` matches.
  const tickets = answered.filter((route) =>
    /^GET /.test(route) && STREAM_PATH.test(route.slice(4))
  )
    .map((route) => route.replace("GET", "POST"));
  assertEquals(
    listed.map(({ method, path }) => `${method} ${path}`).sort(),
    [...new Set([...answered, ...tickets])].sort(),
  );
  assertEquals(listed.length, routeTable(site.server.parts.calls).length + new Set(tickets).size);
  for (const { operationId, method, path, security, parameters } of listed) {
    const takes = (header: string) =>
      parameters.some(({ name }: { name: string }) => name === header);
    const needsToken = security.length > 0;
    assertEquals(
      [operationId, takes("Postern-Act-For"), takes("Idempotency-Key")],
      [operationId, needsToken, needsToken && method !== "GET" && !STREAM_PATH.test(path)],
    );
  }
});

Deno.test("every operation takes and gives what the document says", async () => {
  await using site = await overHttp(portal({ serviceDids: [didOf("service")] }));
  await using keys = await startSite();
  const { alice, bob, world: { space } } = site;
  const service = await signIn(site.url, "service");
  const api = openApiClient(await documentAt(site.url));
  const asAlice = (name: string, values = {}, body?: unknown) =>
    api.call(alice, name, { space, ...values }, body);
  const [note, item] = [{ id: "note" }, { collection: "tasks", id: "a" }];
  const [query, title] = [{ collection: "tasks", limit: 1 }, { piece: "root", name: "title" }];

  for (const name of ["getHealth", "getReadiness", "getOpenApi", "getChallenge"]) {
    await api.call(alice, name);
  }
  await api.call(await keys.signIn("alice"), "createToken", {}, await keys.proof("alice"));

  await using document = await api.follow(bob, "followDocument", { space, ...note });
  await using oneItem = await api.follow(bob, "followItem", { space, ...item });
  await using page = await api.follow(bob, "followQuery", { space, ...query });
  await using count = await api.follow(bob, "followCount", { space, collection: "tasks" });
  await using room = await api.follow(bob, "followPresence", { space, name: "lobby" });
  const tasks = { space, collection: "tasks" };
  await using wide = await api.follow(bob, "followSubtreeQuery", tasks);
  await using sum = await api.follow(bob, "followSubtreeCount", tasks);
  assertEquals([await wide.take(1), await sum.take(1)], [["page"], ["count"]]);
  await using output = await api.follow(bob, "followOutput", { space, ...title });
  await using access = await api.follow(bob, "followAccess");
  assertEquals([await output.take(1), await access.take(1)], [["output"], ["ready"]]);

  for (const [noun, name] of [["Document", note], ["Item", item]] as const) {
    await asAlice(`put${noun}`, name, { a: 1 });
    await asAlice(`patch${noun}`, { ...name, "If-Match": "*" }, { b: 2 });
    await asAlice(`patch${noun}`, name, [{ op: "move", from: "/a", path: "/c" }]);
    assertEquals(await asAlice(`get${noun}`, { ...name, scope: "space" }), { b: 2, c: 1 });
    await asAlice(`get${noun}`, { ...name, "If-None-Match": "*" });
    await asAlice(`delete${noun}`, name);
  }
  await asAlice("addItem", { collection: "tasks" }, 1);
  await asAlice("commit", {}, { writes: [{ ...item, set: 2, ifVersion: null }] });
  assert((await asAlice("queryItems", query)).next);
  assertEquals(await asAlice("countItems", { collection: "tasks" }), { count: 2 });
  await asAlice("countItems", { collection: "tasks", by: "a" });
  assertEquals(await asAlice("getPresence", { name: "lobby" }), { peers: [] });
  assert((await asAlice("querySubtree", query)).next);
  assertEquals(await asAlice("countSubtree", tasks), { count: 2 });
  await api.call(alice, "patchDocument", { space, ...note }, {}, 404);
  await api.call(bob, "putDocument", { space, ...note }, {}, 403);

  await asAlice("createPiece", {}, { pattern: "portal" });
  await asAlice("callHandler", { piece: "root", name: "comment" }, { text: "hi" });
  await asAlice("callHandler", { piece: "root", name: "close" });
  await api.call(
    alice,
    "callHandler",
    { space, piece: "root", name: "comment" },
    { text: "x" },
    422,
  );
  await asAlice("readOutput", title);

  const { hash } = await asAlice("uploadBlob", {}, "file");
  await asAlice("getBlob", { hash });
  await asAlice("listBlobs", { limit: 5 });
  await asAlice("collectBlobs", {}, { all: true, dryRun: true, grace: 0 });
  await asAlice("deleteBlob", { hash, force: true });

  const { space: child } = await api.call(alice, "createSpace", {}, {
    parent: space,
    grants: { [bob.did]: "READ" },
  });
  const until = "2099-01-01T00:00:00Z";
  await asAlice("grant", { principal: `group:${child}` }, { level: "READ", until });
  const { id, token } = await asAlice("createInvite", {}, {
    level: "WRITE",
    uses: 2,
    accessUntil: until,
  });
  await api.call(bob, "acceptInvite", { space }, { token });
  await asAlice("listInvites");
  await asAlice("withdrawInvite", { id });
  await asAlice("getMembers");
  await asAlice("explainAccess", { principal: bob.did });
  await api.call(alice, "listSpaces");
  await asAlice("deleteSpace", { space: child });
  await asAlice("revoke", { principal: bob.did });
  await asAlice("getHistory", { limit: 50 });

  const headers = { "Postern-Act-For": alice.did, "Idempotency-Key": "once" };
  const append = [{ op: "add", path: "/-", value: 1 }];
  await asAlice("putDocument", { id: "list" }, []);
  for (const _ of [1, 2]) {
    await api.call(service, "patchDocument", { space, id: "list", ...headers }, append);
  }
  assertEquals(await asAlice("getDocument", { id: "list" }), [1]);

  await api.call(service, "disablePrincipal", { principal: didOf("carol") });
  for (const name of ["listDisabled", "listRoots"]) await api.call(service, name, { limit: 1 });
  await api.call(service, "enablePrincipal", { principal: didOf("carol") });

  const typesIn = async (stream: typeof page, count?: number) =>
    [...new Set(await stream.take(count))].sort();
  assertEquals(await typesIn(document), ["absent", "denied", "document"]);
  assertEquals(await typesIn(oneItem), ["absent", "denied", "document"]);
  assertEquals(await typesIn(page), ["change", "denied", "page"]);
  assertEquals(await typesIn(count), ["count", "denied"]);
  assertEquals(await typesIn(room), ["denied", "peers"]);
  assertEquals(await typesIn(access, 3), ["grant", "revoke"]);
  for (
    const [caller, name, values] of [[alice, "followChanges", { space }], [
      service,
      "followAllChanges",
      {},
    ]] as const
  ) {
    await using changes = await api.follow(caller, name, values);
    while ((await changes.take(1))[0] === "change");
  }
  assertEquals([...api.unused], []);
});
