import { assertEquals } from "@std/assert";
import { type HistoryPage, type Invite, type NewInvite, principalOf } from "../../mod.ts";
import { startIssuer } from "../sharing/issuer.ts";
import { didOf } from "../support/keys.ts";
import { eventsOf } from "./events.ts";
import { Caller, outcome, sharedSite, startSite } from "./site.ts";

Deno.test("an invite is made, listed, accepted and withdrawn", async () => {
  await using site = await sharedSite("none");
  const { alice, bob, base, space } = site;
  const made = await alice.send("POST", `${base}/invites`, { level: "write", uses: 2 });
  const { id, token }: NewInvite = await made.json();
  assertEquals(made.status, 201);
  assertEquals(await outcome(bob.fetch(`${base}/invites`)), "403 denied");
  assertEquals(
    await outcome(bob.send("POST", `/api/spaces/${bob.did}/join`, { token })),
    "400 invite",
  );
  const joined = await bob.send("POST", `${base}/join`, { token });
  assertEquals(await joined.json(), { space, level: "WRITE" });
  assertEquals(await bob.read("/api/spaces"), [{ space, level: "WRITE" }]);
  for (
    const [method, path] of [["GET", "invites"], ["POST", "invites"], ["DELETE", `invites/${id}`], [
      "GET",
      "history",
    ]]
  ) {
    assertEquals(
      await outcome(bob.send(method, `${base}/${path}`, method === "POST" ? {} : undefined)),
      "403 level",
    );
  }
  const [listed] = await alice.read(`${base}/invites`) as Invite[];
  assertEquals([listed.id, listed.used], [id, 1]);
  await alice.write(`${base}/invites/${id}`);
  const carol = await site.signIn("carol");
  assertEquals(await outcome(carol.send("POST", `${base}/join`, { token })), "403 invite");
});

Deno.test("a grant ends at its time, and the history comes in pages", async () => {
  await using site = await sharedSite("none");
  const { alice, bob, base, note, clock } = site;
  await alice.write(site.bobsEntry, { level: "READ", until: new Date(clock.now() + 1_000) });
  assertEquals(await bob.read(note), "hello");
  await clock.advance(1_000);
  assertEquals(await outcome(bob.fetch(note)), "403 denied");
  const first = await alice.read(`${base}/history?limit=2`) as HistoryPage;
  const rest = await alice.read(`${base}/history?after=${first.next}`) as HistoryPage;
  const causes = [first, rest].map(({ items }) => items.map(({ cause }) => cause));
  assertEquals([causes, rest.next], [[["expiry", "change"], ["creation"]], undefined]);
});

Deno.test("bad input to the sharing routes is refused with its cause", async () => {
  await using site = await sharedSite();
  const cases: [string, string, unknown, string][] = [
    ["POST", "invites", { uses: 0 }, "option"],
    ["POST", "invites", { usages: 1 }, "option"],
    ["POST", "invites", null, "option"],
    ["POST", "invites", { level: "admin" }, "level"],
    ["POST", "invites", { expires: 1 }, "time"],
    ["POST", "join", {}, "invite"],
    ["DELETE", "invites/short", undefined, "invite"],
    ["GET", "history?limit=many", undefined, "option"],
    ["GET", "history?after=-1", undefined, "option"],
    ["PUT", "access/*", { level: "READ", until: "tomorrow" }, "time"],
  ];
  for (const [method, path, body, code] of cases) {
    assertEquals([path, await outcome(site.alice.send(method, `${site.base}/${path}`, body))], [
      path,
      `400 ${code}`,
    ]);
  }
});

Deno.test("only a service disables a principal, whose token then opens nothing", async () => {
  await using site = await sharedSite("READ", { serviceDids: [didOf("service")] });
  const { alice, bob, note } = site;
  const [service, path] = [await site.signIn("service"), `/api/disabled/${bob.did}`];
  assertEquals(await outcome(alice.send("PUT", path)), "403 service");
  await using access = await eventsOf(bob.fetch("/api/events"));
  assertEquals(await outcome(service.send("PUT", path)), "204");
  const types = [await access.next(), await access.next(), await access.next()];
  assertEquals(types.map((event) => event?.type), ["ready", "denied", undefined]);
  for (const path of [note, "/api/spaces", "/api/events"]) {
    assertEquals([path, await outcome(bob.fetch(path))], [path, "403 denied"]);
  }
  await service.write(path);
  assertEquals(await bob.read(note), "hello");
});

Deno.test("a login's token is a bearer token until it expires", async () => {
  await using issuer = await startIssuer();
  await using site = await startSite({ issuers: [issuer.options], keys: true });
  const did = principalOf(issuer.options.issuer, "ada");
  const ada = new Caller(
    site.url,
    did,
    await issuer.token("ada", { exp: site.clock.now() / 1000 + 60 }),
  );
  await ada.write(`/api/spaces/${did}/documents/note`, 1);
  assertEquals(await ada.read("/api/spaces"), [{ space: did, level: "OWNER" }]);
  await site.clock.advance(65_000);
  assertEquals(await outcome(ada.fetch("/api/spaces")), "401 token");
});
