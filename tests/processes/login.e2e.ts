import { assertEquals, assertRejects, assertStringIncludes } from "@std/assert";
import { type JWTPayload, SignJWT, UnsecuredJWT } from "jose";
import { firstState } from "../../host/live/live.ts";
import { serve, type ServeOptions } from "../../host/server/mod.ts";
import {
  AuthorizationError,
  ConnectionError,
  Identity,
  principalOf,
  RuntimeClient,
  type TokenSource,
} from "../../mod.ts";
import { World } from "../support/world.ts";
import { startIssuer } from "../sharing/issuer.ts";

async function site(options: ServeOptions = {}) {
  const issuer = await startIssuer();
  const server = await serve({
    port: 0,
    store: ":memory:",
    log() {},
    issuers: [issuer.options],
    ...options,
  });
  return {
    issuer,
    server,
    connect: (token: TokenSource) =>
      RuntimeClient.connect({ url: server.url, token, backoff: { initial: 0, max: 50 } }),
    request: async (token: string, path: string, init?: RequestInit) =>
      (await fetch(`${server.url}/api${path}`, {
        ...init,
        headers: { authorization: `Bearer ${token}` },
      })).json(),
    [Symbol.asyncDispose]: () => server.close().then(() => issuer[Symbol.asyncDispose]()),
  };
}

const offline = (client: RuntimeClient) =>
  firstState(client.connection, ({ status }) => status === "offline");

Deno.test("a login acts for another principal only if it is a service DID", async () => {
  await using issuer = await startIssuer();
  const [service, ada] = ["backend", "ada"].map((it) => principalOf(issuer.options.issuer, it));
  const options = { port: 0, store: ":memory:", log() {}, issuers: [issuer.options] };
  await using server = await serve({ ...options, serviceDids: [service] });
  const actingAs = (subject: string) =>
    RuntimeClient.connect({ url: server.url, token: () => issuer.token(subject), actFor: ada });
  await using backend = await actingAs("backend");
  const space = await backend.createSpace();
  await backend.putBlob(space, "bytes");
  const [{ by, via }] = (await backend.accessHistory(space)).items;
  assertEquals([backend.principal, by, via], [ada, ada, service]);
  await using other = await actingAs("eve");
  for (const attempt of [() => other.cell(space, "note").set(1), () => other.putBlob(space, "x")]) {
    assertEquals((await assertRejects(attempt, AuthorizationError)).code, "service");
  }
});

Deno.test("two devices with one login are one principal, on the socket and over HTTP", async () => {
  await using at = await site();
  const source = () => at.issuer.token("ada");
  await using laptop = await at.connect(source);
  await using phone = await at.connect(source);
  const home = principalOf(at.issuer.options.issuer, "ada");
  assertEquals([laptop.principal, phone.principal], [home, home]);
  const long = "x".repeat(300_000);
  await laptop.cell(home, "note").set(long);
  assertEquals(await phone.cell(home, "note").get(), long);
  assertEquals(
    await (await phone.getBlob(home, (await laptop.putBlob(home, "a file")).hash))!.text(),
    "a file",
  );
});

Deno.test("a token that is not for this server is refused for good", async () => {
  await using at = await site();
  await using stranger = await startIssuer();
  const claims = { iss: at.issuer.options.issuer, aud: "app", sub: "ada", exp: 2 ** 32 };
  for (
    const token of [
      await at.issuer.token("ada", { aud: "another app" }),
      await at.issuer.token("ada", { exp: undefined }),
      await stranger.token("ada"),
      await stranger.token("ada", claims),
      await new SignJWT(claims).setProtectedHeader({ alg: "HS256" }).sign(new Uint8Array(32)),
      new UnsecuredJWT(claims).encode(),
    ]
  ) {
    const response = await fetch(`${at.server.url}/api/spaces`, {
      headers: { authorization: `Bearer ${token}` },
    });
    assertEquals([response.status, (await response.json()).code], [401, "token"]);
    await using client = await at.connect(() => token);
    assertEquals((await assertRejects(() => client.online(), AuthorizationError)).code, "token");
  }
});

Deno.test("an expired token and an issuer that is down are blips", async () => {
  await using at = await site();
  at.issuer.down = true;
  await using client = await at.connect(({ refresh }) =>
    at.issuer.token("ada", refresh ? {} : { exp: 1 })
  );
  let losses = 0;
  client.addEventListener("spaceaccesslost", () => losses++);
  const written = client.cell(client.principal, "note").set(1);
  assertEquals((await offline(client)).error?.code, "issuer");
  at.issuer.down = false;
  await written;
  await using late = await at.connect(({ refresh }) =>
    at.issuer.token("ada", refresh ? {} : { exp: 1 })
  );
  assertEquals([await late.cell(late.principal, "note").get(), losses], [1, 0]);
});

Deno.test("a key that the issuer has rotated in is picked up", async () => {
  await using at = await site();
  await using before = await at.connect(() => at.issuer.token("ada"));
  await before.online();
  await at.issuer.rotate();
  await using after = await at.connect(() => at.issuer.token("ada"));
  await after.cell(after.principal, "note").set(1);
  assertEquals(await before.cell(before.principal, "note").get(), 1);
});

Deno.test("so is a key without an id, and tokens of the old one pass while it is published", async () => {
  await using at = await site();
  at.issuer.namesKeys = false;
  const old = await at.issuer.token("ada");
  await using before = await at.connect(() => old);
  await before.online();
  await at.issuer.rotate({ keepOld: true });
  for (const token of [await at.issuer.token("ada"), old]) {
    await using client = await at.connect(() => token);
    assertEquals(await client.spaces().get(), []);
  }
  await using stranger = await startIssuer();
  stranger.namesKeys = false;
  const forged = await stranger.token("ada", { iss: at.issuer.options.issuer });
  assertEquals((await at.request(forged, "/spaces")).code, "token");
});

Deno.test("an issuer that is down is not asked again for each request", async () => {
  await using issuer = await startIssuer();
  await using world = new World({ issuers: [issuer.options], keys: true });
  const token = await issuer.token("ada", { exp: 2 ** 32 });
  const verify = () => world.server!.facade.logins.verify(token);
  issuer.down = true;
  for (let i = 0; i < 5; i++) await assertRejects(verify, ConnectionError);
  assertEquals(issuer.requests, 1);
  issuer.down = false;
  await world.clock.advance(2_000);
  assertEquals((await verify()).principal, principalOf(issuer.options.issuer, "ada"));
});

Deno.test("a refusal names the audience, or the issuer that nearly matches", async () => {
  await using at = await site();
  const { issuer } = at.issuer.options;
  const answer = async (claims: JWTPayload) =>
    at.request(await at.issuer.token("ada", claims), "/spaces");
  assertEquals(await answer({ aud: ["account", "app"] }), []);
  assertStringIncludes((await answer({ aud: ["account", "b"] })).message, '"account" or "b"');
  assertStringIncludes((await answer({ iss: `${issuer}/` })).message, `match "${issuer}" exactly`);
});

Deno.test("HTTP refuses an invite that is no token, or is another space's", async () => {
  await using at = await site();
  const ada = await at.issuer.token("ada");
  await using client = await at.connect(() => ada);
  const [space, other] = [await client.createSpace(), await client.createSpace()];
  const { id, token } = await client.createInvite(space);
  const join = (token: unknown) =>
    at.request(ada, `/spaces/${other}/join`, { method: "POST", body: JSON.stringify({ token }) });
  const withdraw = (invite: string) =>
    at.request(ada, `/spaces/${other}/invites/${invite}`, { method: "DELETE" });
  assertEquals((await join({ toString: 1 })).code, "invite");
  assertEquals((await join(token)).message, `The invite is for space ${space}`);
  assertEquals((await withdraw(token)).message, `The invite is for space ${space}`);
  assertStringIncludes((await withdraw(id.slice(0, 8))).message, "64 hex digits");
});

Deno.test("nothing goes out under the token of the next person", async () => {
  await using at = await site();
  await using client = await at.connect(({ refresh }) =>
    at.issuer.token(refresh ? "bea" : "ada", refresh ? {} : { exp: 1 })
  );
  await firstState(client.connection, ({ error }) => !!error?.message.includes("another person"));
  assertEquals(at.server.stats.sessions, 0);
});

Deno.test("with issuers, only a service and the listed keys sign in with a key", async () => {
  const [service, other] = [await Identity.generate(), await Identity.generate()];
  await using at = await site({ serviceDids: [service.did] });
  await using listing = await site({ keys: [other.did] });
  await using listed = await RuntimeClient.connect({ url: listing.server.url, identity: other });
  await listed.createSpace();
  await using unlisted = await RuntimeClient.connect({
    url: listing.server.url,
    identity: service,
  });
  assertEquals((await assertRejects(() => unlisted.online(), AuthorizationError)).code, "keys");
  await using allowed = await RuntimeClient.connect({ url: at.server.url, identity: service });
  await allowed.online();
  await using refused = await RuntimeClient.connect({ url: at.server.url, identity: other });
  assertEquals((await assertRejects(() => refused.online(), AuthorizationError)).code, "keys");
});
