import { assert, assertEquals, assertRejects } from "@std/assert";
import { holdName } from "../../protocol/blobs/holds.ts";
import { idOf } from "../../protocol/document/document_name.ts";
import { route, serve } from "../../host/server/mod.ts";
// It opens a channel as it loads, which would count as a leak of the test that asks for metrics.
import "@prometheus-io/client";
import { AuthorizationError } from "../../mod.ts";
import { TOKEN_PATH } from "../../protocol/identity/statements.ts";
import { eventsOf } from "../http/events.ts";
import { Caller, outcome } from "../http/site.ts";
import { track } from "../support/observe.ts";
import type { Probe } from "./patterns.ts";
import { Database } from "../../storage/server/store/postgres/database.ts";
import { identityOf, join, postgresForFile, signIn, soon, startSite, when } from "./support.ts";

const postgres = await postgresForFile();

Deno.test("a router serves the OpenAPI document, and passes on patches and commits", async () => {
  await using site = await startSite(postgres, 2);
  const documentAt = async (url: string) => await (await fetch(`${url}/api/openapi.json`)).json();
  const document = await documentAt(site.url);
  assertEquals([document.openapi, document], ["3.1.0", await documentAt(site.servers[0].url)]);
  await using owner = await join(site.url, "alice");
  const alice = await signIn(site.url, "alice");
  for (const server of site.servers) {
    const base = `/api/spaces/${await site.spaceOn(server, owner.client)}`;
    const [note, writes] = [`${base}/documents/note`, [{ id: "note", set: { a: 1 } }]];
    assertEquals(await outcome(alice.send("POST", `${base}/commit`, { writes })), "200");
    const headers = { "content-type": "application/merge-patch+json" };
    assertEquals(await outcome(alice.send("PATCH", note, { b: 2 }, headers)), "204");
    assertEquals(await alice.read(note), { a: 1, b: 2 });
  }
});

Deno.test("a space without an owner is held with its writes, while the client's others run", async () => {
  await using site = await startSite(postgres, 2, { timing: { ownership: 60_000 } });
  await using alice = await join(site.url, "alice");
  const { client } = alice;
  const [stays, goes] = [
    await site.spaceOn(site.servers[0], client),
    await site.spaceOn(site.servers[1], client),
  ];
  await client.cell(goes, "n").set(1);
  const statuses = new Set<string>();
  client.connection.subscribe(({ status }) => statuses.add(status));
  await using db = new Database(site.store);
  const [written] = await db.transaction(async () => {
    // Until this ends, the second server can't hand its slots over.
    await db.query("SELECT FROM members WHERE url = $1 FOR KEY SHARE", [site.servers[1].url]);
    site.servers[1].close();
    const { error } = await when(client.connection, ({ error }) => error);
    const written = Promise.all([client.cell(goes, "n").increment(), client.synced(goes)]);
    const fate = track(written);
    await client.cell(stays, "n").set(1);
    assertEquals(await client.cell(stays, "n").get({ fresh: true }), 1);
    assertEquals([error?.retriable, fate.status], [true, "waiting"]);
    return [written];
  });
  await soon(written);
  assertEquals([await client.cell(goes, "n").get({ fresh: true }), alice.losses, [...statuses]], [
    2,
    [],
    ["online"],
  ]);
});

Deno.test("a refused client hears of a grant, also after its space has moved", async () => {
  await using site = await startSite(postgres, 2);
  await using alice = await join(site.url, "alice");
  await using bob = await join(site.url, "bob");
  for (const moves of [false, true]) {
    const space = await site.spaceOn(site.servers[1], alice.client);
    await alice.client.cell(space, "note").set("hello");
    const note = bob.client.cell(space, "note");
    const admitted = when(note, ({ status }) => status === "ready");
    await when(note, ({ status }) => status === "denied");
    if (moves) await site.servers[1].close();
    await soon(alice.client.grantSpaceAccess(space, bob.did, "READ"));
    await admitted;
    assertEquals(await note.get(), "hello");
  }
});

Deno.test("a stream of one's grants covers every server, and resumes after its own has gone", async () => {
  await using site = await startSite(postgres, 2);
  await using alice = await join(site.url, "alice");
  const spaces = [
    await site.spaceOn(site.servers[0], alice.client),
    await site.spaceOn(site.servers[1], alice.client),
  ];
  const bob = await signIn(site.url, "bob");
  await using routed = await eventsOf(bob.fetch("/api/events"));
  await using doomed = await eventsOf(
    new Caller(site.servers[1].url, bob.did, bob.token).fetch("/api/events"),
  );
  for (const space of spaces) await alice.client.grantSpaceAccess(space, bob.did, "READ");
  const expected = [["ready", null], ["grant", { space: spaces[0], level: "READ" }]];
  assertEquals(await soon(routed.take(3)), [...expected, ["grant", {
    space: spaces[1],
    level: "READ",
  }]]);
  assertEquals(await soon(doomed.take(2)), expected);
  const { id } = (await soon(doomed.next()))!;
  await Promise.all([routed.close(), doomed.close()]);
  await site.servers[1].close();
  await soon(alice.client.revokeSpaceAccess(spaces[1], bob.did));
  await using resumed = await eventsOf(bob.fetch(`/api/events?lastEventId=${id}`));
  await alice.client.grantSpaceAccess(spaces[1], bob.did, "WRITE");
  assertEquals(await soon(resumed.take(2)), [
    ["revoke", { space: spaces[1], level: null }],
    ["grant", { space: spaces[1], level: "WRITE" }],
  ]);
});

Deno.test("HTTP requests and blobs reach each space's owner, with one token", async () => {
  await using site = await startSite(postgres, 3);
  await using owner = await join(site.url, "alice");
  const [alice, bob] = [await signIn(site.url, "alice"), await signIn(site.url, "bob")];
  const content = Uint8Array.from({ length: 2_500_000 }, (_, i) => i % 251);
  for (const server of site.servers) {
    const space = await site.spaceOn(server, owner.client);
    const note = `/api/spaces/${encodeURIComponent(space)}/documents/note`;
    await alice.write(note, "one");
    await using events = await eventsOf(alice.fetch(`${note}/events`));
    await owner.client.cell(space, "note").set("two");
    assertEquals(await soon(events.take(2)), [["document", "one"], ["document", "two"]]);
    assertEquals(await outcome(bob.fetch(note)), "403 denied");
    const stranger = site.servers.find((other) => other !== server)!;
    assertEquals(
      await outcome(new Caller(stranger.url, alice.did, alice.token).fetch(note)),
      "503 moved",
    );
    const { hash } = await owner.client.putBlob(space, content);
    assert((await (await owner.client.getBlob(space, hash))!.bytes()).toHex() === content.toHex());
    assertEquals(
      await outcome(bob.fetch(`/api/spaces/${space}/blobs`, { method: "POST", body: content })),
      "403 denied",
    );
    const unused = await owner.client.putBlob(space, "unused");
    const hold = owner.client.cell(space, idOf(holdName("root", hash)));
    await hold.set({ count: 1 });
    assertEquals(
      await outcome(alice.send("DELETE", `/api/spaces/${space}/blobs/${hash}`)),
      "403 held",
    );
    await hold.delete();
    await owner.client.putBlob(space, content);
    await owner.client.cell(space, "note").set(hash);
    const { collected } = await owner.client.collectBlobs(space, { all: true, grace: 0 });
    assertEquals(collected, [unused]);
    const { items } = await owner.client.listBlobs(space);
    assertEquals(items.map(({ hash, uploader }) => [hash, uploader]), [[hash, alice.did]]);
    await owner.client.deleteBlob(space, hash, { force: true });
    assertEquals(await owner.client.getBlob(space, hash), undefined);
    const made = await (await alice.send("POST", "/api/spaces", {})).json();
    await alice.write(`/api/spaces/${made.space}/documents/note`, "new");
  }
  await alice.write(`/api/spaces/${alice.did}/documents/note`, "home");
  assertEquals(await outcome(alice.fetch("/api/spaces/%zz/documents/note")), "400 did");
  assertEquals(await outcome(fetch(`${site.url}/ready`)), "200");
});

Deno.test("a router that the servers were not told of is refused, and says why", async () => {
  await using site = await startSite(postgres, 1);
  await using router = await route({
    servers: [site.servers[0].url],
    identity: await identityOf("stranger"),
    port: 0,
    log: site.note,
  });
  await site.logged("server.lost", /is not among this server's routers/);
  await site.logged("router.refused");
  assertEquals(await outcome(fetch(router.url + TOKEN_PATH)), "503 moved");
  assertEquals(await outcome(fetch(site.url + TOKEN_PATH)), "200");
});

Deno.test("a router uses only servers with the key that it was given, and counts them in its metrics", async () => {
  await using site = await startSite(postgres, 1);
  await using other = await startSite(postgres, 1);
  await using router = await route({
    servers: [other.servers[0].url, site.servers[0].url],
    serverKey: site.servers[0].serverKey,
    identity: await identityOf("router"),
    port: 0,
    metrics: { port: 0 },
    log: site.note,
  });
  await site.logged("server.lost", /impostor/);
  await soon(router.covered());
  await using alice = await join(router.url, "alice");
  await alice.client.cell(alice.did, "note").set("hello");
  const metrics = await (await fetch(router.metricsUrl!)).text();
  const names = ["connections", "servers_up", "servers_down", "unowned_slots"];
  const valueOf = (name: string) =>
    Number(metrics.split(`\npostern_router_${name} `)[1].split("\n")[0]);
  assertEquals(names.map(valueOf), [1, 1, 1, 0]);
  for (const to of ["server", "client"]) assert(valueOf(`frames_total{to="${to}"}`) > 0);
  assert(metrics.includes('postern_events_total{event="server.lost"}'));
});

Deno.test("a router will not mix the servers of two stores, or use one on SQLite", async () => {
  await using site = await startSite(postgres, 1);
  await using other = await startSite(postgres, 1);
  await using lone = await serve({ port: 0, store: ":memory:", log() {} });
  await using _router = await route({
    servers: [site.servers[0].url, other.servers[0].url, lone.url],
    identity: await identityOf("router"),
    port: 0,
    log: site.note,
  });
  await site.logged("server.lost", /another store/);
  await site.logged("server.lost", /not PostgreSQL/);
});

Deno.test("served patterns reach across servers as their sender, and follow their space", async () => {
  await using site = await startSite(postgres, 3, {
    patterns: import.meta.resolve("./patterns.ts"),
  });
  await using alice = await join(site.url, "alice");
  await using bob = await join(site.url, "bob");
  const { client } = alice;
  const near = await site.spaceOn(site.servers[1], client, { grants: { [bob.did]: "WRITE" } });
  const far = await client.createPiece(await site.spaceOn(site.servers[2], client), "probe", {
    id: "root",
    state: { n: 100 },
  });
  await client.createPiece(near, "probe", { id: "root", state: { other: far.link } });
  const piece = client.piece<typeof Probe>(near);
  const shown = when(
    piece.outputs.value,
    (state) => state.status === "ready" && state.value === 20,
  );
  assertEquals(await soon(piece.handlers.run("far")), 101);
  await assertRejects(
    () => soon(bob.client.piece<typeof Probe>(near).handlers.run("far")),
    AuthorizationError,
  );
  const counts = { near: 0, far: 101 };
  const places = Array.from({ length: 20 }, (_, i) => i % 2 ? "near" : "far");
  for (const server of site.servers.slice(1)) {
    const calls = places.map((where) => piece.handlers.run(where));
    await soon(calls[1]);
    await server.close();
    assertEquals(await soon(Promise.all(calls)), places.map((where) => ++counts[where]));
  }
  await shown;
  assertEquals([await site.serverOf(near), alice.losses], [site.servers[0], []]);
});

Deno.test("a live query and an invite carry on while their space moves", async () => {
  await using site = await startSite(postgres, 2);
  await using alice = await join(site.url, "alice");
  await using bob = await join(site.url, "bob");
  await using carol = await join(site.url, "carol");
  const space = await site.spaceOn(site.servers[1], alice.client, {
    grants: { [bob.did]: "READ" },
  });
  const { token } = await alice.client.createInvite(space, { level: "READ" });
  const top = bob.client.collection<{ rank: number }>(space, "tasks")
    .query({ orderBy: "rank", limit: 3 });
  const statuses = new Set<string>();
  await soon(top.get());
  using stack = new DisposableStack();
  stack.defer(top.subscribe(({ status }) => statuses.add(status)));
  const tasks = alice.client.collection<{ rank: number }>(space, "tasks");
  const work: Promise<unknown>[] = [];
  for (let rank = 40; rank > 0; rank--) {
    if (rank === 20) work.push(site.servers[1].close(), carol.client.acceptInvite(token));
    await soon(tasks.add({ rank }));
  }
  await soon(Promise.all(work));
  await when(
    top,
    (state) =>
      state.status === "ready" && `${state.value.items.map(({ value }) => value.rank)}` === "1,2,3",
  );
  const { items } = await soon(
    carol.client.collection(space, "tasks").query({ limit: 100 }).get(),
  );
  assertEquals([items.length, statuses.has("denied"), bob.losses], [40, false, []]);
});
