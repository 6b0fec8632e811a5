import { assertEquals } from "@std/assert";
import { didOf } from "../support/keys.ts";
import { Caller, outcome, sharedSite, startSite } from "./site.ts";

Deno.test("health needs no token, and an unknown path is a 404 in JSON", async () => {
  await using site = await startSite();
  assertEquals(await (await fetch(`${site.url}/health`)).json(), { status: "ok" });
  assertEquals(await outcome(fetch(`${site.url}/nowhere`)), "404 absent");
});

Deno.test("a challenge buys one token, and only while it is fresh", async () => {
  await using site = await startSite();
  const [first, late] = [await site.proof("alice"), await site.proof("alice")];
  assertEquals((await (await site.trade(first)).json()).expiresIn, 900);
  assertEquals(await outcome(site.trade(first)), "401 challenge");
  await site.clock.advance(60_000);
  assertEquals(await outcome(site.trade(late)), "401 challenge");
});

Deno.test("a proof by another key, for another server or out of shape buys nothing", async () => {
  await using site = await startSite();
  assertEquals(await outcome(site.trade(await site.proof("alice", "bob"))), "401 signature");
  const elsewhere = await site.proof("alice", "alice", didOf("another server"));
  assertEquals(await outcome(site.trade(elsewhere)), "401 signature");
  const good = await site.proof("alice");
  assertEquals(await outcome(site.trade({ ...good, signature: "?" })), "401 signature");
  assertEquals(await outcome(site.trade({ ...good, signature: { toString: 1 } })), "401 signature");
  assertEquals(await outcome(site.trade({ ...good, principal: "alice" })), "400 did");
  assertEquals(await outcome(site.trade(null)), "400 did");
  assertEquals(await outcome(site.trade("x".repeat(5000))), "413 requestBytes");
  assertEquals(await outcome(site.trade(good)), "200");
});

Deno.test("a bad token gets a 401 before any side effect", async () => {
  await using site = await sharedSite();
  await using other = await startSite();
  const { alice, bob, note } = site;
  const tokens = [
    "",
    "nonsense",
    `${alice.token.split(".")[0]}.${bob.token.split(".")[1]}`,
    (await site.proof("alice")).challenge,
    (await other.signIn("alice")).token,
  ];
  for (const token of tokens) {
    const response = await new Caller(site.url, alice.did, token).send("PUT", note, "changed");
    assertEquals(response.headers.get("www-authenticate"), "Bearer");
    assertEquals(await outcome(response), "401 unauthenticated");
  }
  assertEquals(await outcome(fetch(`${site.url}${note}%0A`)), "401 unauthenticated");
  assertEquals(await alice.read(note), "hello");
});

Deno.test("a token expires with the lease, retriably, and a new one works", async () => {
  await using site = await sharedSite();
  await site.clock.advance(899_999);
  assertEquals(await site.bob.read(site.note), "hello");
  await site.clock.advance(1);
  const response = await site.bob.fetch(site.note);
  assertEquals([response.status, (await response.json()).retriable], [401, true]);
  assertEquals(await (await site.signIn("bob")).read(site.note), "hello");
});
