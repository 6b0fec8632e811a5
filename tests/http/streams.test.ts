import { assert, assertEquals } from "@std/assert";
import { eventsOf } from "./events.ts";
import { outcome, sharedSite, until } from "./site.ts";

const after = (id?: string) => ({ headers: { "last-event-id": id! } });

Deno.test("a document's stream starts with its value, and follows each change", async () => {
  await using site = await sharedSite();
  await using events = await eventsOf(site.bob.fetch(`${site.note}/events`));
  assertEquals(await events.next(), { type: "document", id: JSON.parse(site.tag), data: "hello" });
  await site.alice.write(site.note, { text: "a\n\nevent: denied" });
  await site.alice.write(site.note);
  await site.alice.write(site.note, null);
  assertEquals(await events.take(3), [
    ["document", { text: "a\n\nevent: denied" }],
    ["absent", null],
    ["document", null],
  ]);
});

Deno.test("a resumed stream sends the document only if it has changed", async () => {
  await using site = await sharedSite();
  const [path, id] = [`${site.note}/events`, JSON.parse(site.tag)];
  await using byHeader = await eventsOf(site.bob.fetch(path, after(id)));
  await using byQuery = await eventsOf(site.bob.fetch(`${path}?lastEventId=${id}`));
  await site.alice.write(site.note, "newer");
  await using late = await eventsOf(site.bob.fetch(path, after(id)));
  for (const events of [byHeader, byQuery, late]) {
    assertEquals(await events.take(1), [["document", "newer"]]);
  }
});

Deno.test("a revoke ends a stream after what came before it, with nothing that came after", async () => {
  await using site = await sharedSite();
  const { alice, bob, note } = site;
  await using bobs = await eventsOf(bob.fetch(`${note}/events`));
  await using alices = await eventsOf(alice.fetch(`${note}/events`));
  await alice.write(note, "before");
  await alice.write(site.bobsEntry);
  await alice.write(note, "after");
  assertEquals((await alices.take(3))[2], ["document", "after"]);
  const denial = await (await bob.fetch(`${note}/events`)).json();
  assertEquals(denial.code, "denied");
  assertEquals(await bobs.take(), [["document", "hello"], ["document", "before"], [
    "denied",
    denial,
  ]]);
});

Deno.test("a stream ends with its token, and does not call that a denial", async () => {
  await using site = await sharedSite();
  await using events = await eventsOf(site.bob.fetch(`${site.note}/events`));
  await site.clock.advance(890_000);
  await site.alice.write(site.note, "in time");
  await site.clock.advance(10_000);
  await (await site.signIn("alice")).write(site.note, "too late");
  assertEquals(await events.take(), [["document", "hello"], ["document", "in time"]]);
});

Deno.test("the access stream tells callers of their own grants and revokes, and resumes", async () => {
  await using site = await sharedSite("none");
  const { alice, bob, space, bobsEntry } = site;
  await using live = await eventsOf(bob.fetch("/api/events"));
  const ready = await live.next();
  assertEquals(ready?.type, "ready");
  await alice.write(`${site.base}/access/did:example:carol`, { level: "READ" });
  await alice.write(bobsEntry, { level: "WRITE" });
  const grant = await live.next();
  assertEquals([grant?.type, grant?.data], ["grant", { space, level: "WRITE" }]);
  await alice.write(bobsEntry);
  const revoke = ["revoke", { space, level: null }];
  assertEquals(await live.take(1), [revoke]);

  await using fromReady = await eventsOf(bob.fetch("/api/events", after(ready?.id)));
  assertEquals(await fromReady.take(2), [["grant", grant?.data], revoke]);
  await using fromGrant = await eventsOf(bob.fetch("/api/events", after(grant?.id)));
  assertEquals(await fromGrant.take(1), [revoke]);
  assertEquals(await outcome(bob.fetch("/api/events", after("soon"))), "400 option");
});

Deno.test("an access stream that resumes on a restored store says so", async () => {
  await using site = await sharedSite();
  const first = async (id?: string) => {
    await using events = await eventsOf(site.bob.fetch("/api/events", id ? after(id) : {}));
    return (await events.next())!;
  };
  const { id } = await first();
  Object.assign(site.server.facade, { generation: "restored" });
  const reset = await first(id);
  await site.alice.write(site.bobsEntry);
  const types = [reset, await first(reset.id), await first("0")].map(({ type }) => type);
  assertEquals(types, ["reset", "revoke", "grant"]);
});

Deno.test("an access stream that resumes from before the log's horizon is reset", async () => {
  await using site = await sharedSite();
  const { alice, bob, server, clock } = site;
  const first = async (id?: string) => {
    await using events = await eventsOf(bob.fetch("/api/events", id ? after(id) : {}));
    return (await events.next())!;
  };
  const { id } = await first();
  await alice.write(site.bobsEntry);
  await alice.write(`${site.base}/access/did:example:carol`, { level: "READ" });
  assertEquals((await first(id)).type, "revoke");
  await server.tasks.add(({ store }) => store.pruneAccessLog({ time: clock.now() + 1, period: 1 }));
  const reset = await first(id);
  await alice.write(site.bobsEntry, { level: "READ" });
  assertEquals([reset.type, (await first(reset.id)).type], ["reset", "grant"]);
});

Deno.test("a change to * is on no access stream, and ends the streams of those it shuts out", async () => {
  await using site = await sharedSite("none");
  const { alice, bob, space } = site;
  const anyone = `${site.base}/access/*`;
  await using access = await eventsOf(bob.fetch("/api/events"));
  await access.next();
  await alice.write(anyone, { level: "READ" });
  await using note = await eventsOf(bob.fetch(`${site.note}/events`));
  await alice.write(anyone);
  assertEquals([(await note.next())?.type, (await note.next())?.type], ["document", "denied"]);
  await alice.write(site.bobsEntry, { level: "WRITE" });
  assertEquals(await access.take(1), [["grant", { space, level: "WRITE" }]]);
});

Deno.test("a URL takes no token, and a ticket opens one stream for ten seconds", async () => {
  await using site = await sharedSite("none");
  const { alice, bob, base, note } = site;
  const stream = `${note}/events`;
  const ticketOf = async (who: typeof alice, path: string): Promise<string> =>
    (await (await who.fetch(path, { method: "POST" })).json()).ticket;
  const ask = (path: string, ticket: string, init?: RequestInit) =>
    outcome(fetch(`${site.url}${path}?ticket=${ticket}`, init));
  assertEquals(await outcome(fetch(`${site.url}${stream}?token=${alice.token}`)), "401 token");
  assertEquals(await ask(stream, alice.token), "401 unauthenticated");

  const ticket = await ticketOf(alice, stream);
  assertEquals(await ask(stream, ticket), "200");
  for (const path of [note, `${note}%2Fevents`, `${base}/documents/a/events`, "/api/events"]) {
    assertEquals(await ask(path, ticket), "401 unauthenticated");
  }
  assertEquals(await ask(stream, ticket, { method: "POST" }), "401 unauthenticated");
  const headers = { authorization: `Bearer ${ticket}` };
  assertEquals(await outcome(fetch(site.url + note, { headers })), "401 unauthenticated");
  assertEquals(await ask(stream, await ticketOf(bob, stream)), "403 denied");
  await site.clock.advance(10_000);
  assertEquals(await ask(stream, ticket), "401 unauthenticated");

  const bobs = await ticketOf(bob, "/api/events");
  site.faults.intercept = () => Promise.reject(new TypeError("a bug"));
  assertEquals(await ask("/api/events", bobs), "500 PosternError");
  assertEquals(site.log.map(({ event }) => event), ["access.denied", "request.failed"]);
  for (const secret of [ticket, bobs]) assert(!JSON.stringify(site.log).includes(secret));
});

Deno.test("open streams count towards a principal's limit until they are closed", async () => {
  await using site = await sharedSite("READ", { limits: { transfersPerPrincipal: 1 } });
  const { alice, bob, note } = site;
  assertEquals(
    await outcome(bob.fetch(`/api/spaces/${alice.did}/documents/a/events`)),
    "403 denied",
  );
  const first = await eventsOf(bob.fetch(`${note}/events`));
  assertEquals(await outcome(bob.fetch("/api/events")), "429 transfersPerPrincipal");
  assertEquals(await outcome(alice.fetch("/api/events")), "200");
  await first.close();
  await until(() => site.server.stats.connections === 0);
  assertEquals(await outcome(bob.fetch("/api/events")), "200");
});

Deno.test("a stream that is not read is ended, and resumes at the current value", async () => {
  await using site = await sharedSite("READ", { limits: { backlogBytes: 2 ** 21 } });
  const { alice, bob, note } = site;
  await using unread = await eventsOf(bob.fetch(`${note}/events`));
  for (let n = 0; n < 64 && site.server.stats.watches > 0; n++) {
    await alice.write(note, "x".repeat(2 ** 20 + n));
  }
  assertEquals(site.server.stats.watches, 0);
  await alice.write(note, "latest");
  assert((await unread.take()).every(([type, data]) => type === "document" && data !== "latest"));
  await using resumed = await eventsOf(bob.fetch(`${note}/events`, after(JSON.parse(site.tag))));
  assertEquals(await resumed.take(1), [["document", "latest"]]);
});
