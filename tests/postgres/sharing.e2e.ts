import { assertEquals, assertRejects } from "@std/assert";
import { AuthorizationError, principalOf, RuntimeClient } from "../../mod.ts";
import { Caller, outcome } from "../http/site.ts";
import { startIssuer } from "../sharing/issuer.ts";
import { didOf } from "../support/keys.ts";
import { join, postgresForFile, soon, startSite, when } from "./support.ts";

const postgres = await postgresForFile();

Deno.test("invites work on every server, and one's list of spaces covers them all", async () => {
  await using site = await startSite(postgres, 3);
  await using alice = await join(site.url, "alice");
  await using bob = await join(site.url, "bob");
  const spaces: string[] = [];
  const listed = () =>
    when(
      bob.client.spaces(),
      (state) => spaces.every((space) => JSON.stringify(state).includes(space)),
    );
  using stack = new DisposableStack();
  stack.defer(bob.client.spaces().subscribe(() => {}));
  for (const server of site.servers) {
    const space = await site.spaceOn(server, alice.client);
    const { token } = await alice.client.createInvite(space, { level: "WRITE" });
    const [invites, history] = [alice.client.spaceInvites(space), alice.client.spaceHistory(space)];
    for (const view of [invites, history]) stack.defer(view.subscribe(() => {}));
    assertEquals((await invites.get()).length, 1);
    if (server === site.servers[2]) await server.close();
    assertEquals(await soon(bob.client.acceptInvite(token)), { space, level: "WRITE" });
    assertEquals((await alice.client.accessHistory(space)).items[0].cause, "invite");
    assertEquals(await invites.get({ fresh: true }), []);
    assertEquals((await history.get({ fresh: true })).items[0].cause, "invite");
    spaces.push(space);
    await listed();
  }
});

Deno.test("a grant ends on the server that its space has moved to", async () => {
  await using site = await startSite(postgres, 2);
  await using alice = await join(site.url, "alice");
  const space = await site.spaceOn(site.servers[1], alice.client);
  await alice.client.grantSpaceAccess(space, didOf("bob"), "READ", { until: Date.now() + 1_500 });
  await site.servers[1].close();
  await when(alice.client.spaceMembers(space), (state) => {
    const text = JSON.stringify(state ?? null);
    return text.includes(alice.did) && !text.includes(didOf("bob"));
  });
  assertEquals((await alice.client.accessHistory(space)).items[0].cause, "expiry");
});

Deno.test("a principal is disabled, and enabled again, on every server", async () => {
  await using site = await startSite(postgres, 2, { serviceDids: [didOf("service")] });
  await using alice = await join(site.url, "alice");
  await using service = await join(site.url, "service");
  const notes = [];
  for (const server of site.servers) {
    notes.push(alice.client.cell(await site.spaceOn(server, alice.client), "note"));
  }
  using stack = new DisposableStack();
  for (const note of notes) stack.defer(note.subscribe(() => {}));
  for (const disabled of [true, false]) {
    await service.client.setDisabled(alice.did, disabled);
    for (const note of notes) {
      await when(note, ({ status }) => status === (disabled ? "denied" : "absent"));
    }
  }
  assertEquals(alice.losses.length, 2);
});

Deno.test("a login works on every server, by socket and by HTTP, where keys are off", async () => {
  await using issuer = await startIssuer();
  await using site = await startSite(postgres, 2, { issuers: [issuer.options], keys: false });
  await using ada = await RuntimeClient.connect({
    url: site.url,
    token: () => issuer.token("ada"),
  });
  const bea = new Caller(
    site.url,
    principalOf(issuer.options.issuer, "bea"),
    await issuer.token("bea"),
  );
  const joined = [];
  for (const server of site.servers) {
    const space = await site.spaceOn(server, ada);
    const base = `/api/spaces/${space}`;
    const { token } = await ada.createInvite(space, { level: "OWNER" });
    assertEquals(await outcome(bea.send("POST", `${base}/join`, { token })), "200");
    await bea.write(`${base}/documents/note`, "hers");
    assertEquals(await ada.cell(space, "note").get(), "hers");
    assertEquals(await bea.read(`${base}/history`), await ada.accessHistory(space));
    joined.push(space);
  }
  assertEquals(
    await bea.read("/api/spaces"),
    joined.sort().map((space) => ({ space, level: "OWNER" })),
  );

  const token = () => issuer.token("ada", { aud: "another app" });
  await using misled = await RuntimeClient.connect({ url: site.url, token });
  assertEquals(
    (await assertRejects(() => soon(misled.online()), AuthorizationError)).code,
    "token",
  );
  await using alice = await join(site.url, "alice");
  const refusal = await assertRejects(() => soon(alice.client.createSpace()), AuthorizationError);
  assertEquals(refusal.code, "keys");
});

Deno.test("a login is renewed on every server, with no blip", async () => {
  await using issuer = await startIssuer();
  const timing = { heartbeat: 500, lease: 2_000 };
  await using site = await startSite(postgres, 2, {
    issuers: [issuer.options],
    keys: true,
    timing,
  });
  const renewed = Promise.withResolvers<void>();
  let issued = 0;
  const token = () => (++issued === 5 && renewed.resolve(), issuer.token("ada"));
  await using ada = await RuntimeClient.connect({ url: site.url, token });
  using stack = new DisposableStack();
  const states = new Set<string>();
  for (const server of site.servers) {
    const note = ada.cell(await site.spaceOn(server, ada), "note");
    await note.get();
    stack.defer(note.subscribe((state) => states.add(JSON.stringify(state))));
  }
  await soon(renewed.promise);
  assertEquals([...states], ['{"status":"absent","stale":false,"pending":false}']);
});

Deno.test("of those who race for one use through a router, one gets in", async () => {
  await using site = await startSite(postgres, 2);
  await using stack = new AsyncDisposableStack();
  const people = [];
  for (const name of ["alice", "bob", "carol", "dave"]) {
    people.push(stack.use(await join(site.url, name)).client);
  }
  const [owner, ...guests] = people;
  const { token } = await owner.createInvite(await soon(owner.createSpace()));
  const fates = await soon(Promise.allSettled(guests.map((guest) => guest.acceptInvite(token))));
  assertEquals(fates.map(({ status }) => status).sort(), ["fulfilled", "rejected", "rejected"]);
});
