import {
  assert,
  assertEquals,
  assertRejects,
  assertStringIncludes,
  assertThrows,
} from "@std/assert";
import { type AddressInfo, connect, createServer } from "node:net";
import { ConnectionError, ValidationError } from "../../mod.ts";
import { identityToken } from "../../host/gate/mod.ts";
import { type LogEntry, route, serve, type ServeOptions } from "../../host/server/mod.ts";
import { Identity } from "../../protocol/identity/identity.ts";
import { hostOf } from "../../protocol/identity/host.ts";
import { signStatement, TOKEN_PATH, tokenStatement } from "../../protocol/identity/statements.ts";
import type { LinkStatus } from "../../protocol/wire/connection_status.ts";
import { MemoryClient } from "../../storage/client/memory_client.ts";
import { webSocketTransport } from "../../storage/client/websocket_transport.ts";
import { hostMismatch, ownHosts, parseHosts } from "../../storage/endpoint/hosts.ts";
import { didOf, signerOf } from "../support/keys.ts";
import { RawClient } from "../support/raw_client.ts";
import { World } from "../support/world.ts";

/** A server, and on another port of loopback a relay that passes everything on to it. */
async function relayed(optionsFor: (relay: string) => ServeOptions = () => ({})) {
  const stack = new AsyncDisposableStack();
  const relay = createServer((near) => {
    const far = connect(server.port, "127.0.0.1");
    for (const [from, to] of [[near, far], [far, near]]) {
      from.on("error", () => {}).on("close", () => to.destroy()).pipe(to);
    }
  });
  await new Promise<void>((resolve) => relay.listen(0, "127.0.0.1", resolve));
  stack.defer(() => new Promise((resolve) => relay.close(() => resolve())));
  const url = `http://127.0.0.1:${(relay.address() as AddressInfo).port}`;
  const log: LogEntry[] = [];
  const server = stack.use(
    await serve({
      port: 0,
      store: ":memory:",
      log: (entry) => log.push(entry),
      ...optionsFor(url),
    }),
  );
  return Object.assign(stack, { server, url, log });
}

function signIn(url: string): Promise<LinkStatus> {
  const client = new MemoryClient({ transport: webSocketTransport(url.replace("http", "ws")) });
  return new Promise<LinkStatus>((resolve) => {
    client.subscribeStatus((link) => link.status !== "connecting" && resolve(link));
    client.enableKey(signerOf("alice"));
  }).finally(() => client.close());
}

const tokenAt = async (url: string) =>
  await identityToken(signerOf("alice"))({
    url,
    refresh: false,
    signal: new AbortController().signal,
  });

Deno.test("a relay can't sign in with what a client signs for it", async () => {
  await using site = await relayed();
  const { status, error } = await signIn(site.url);
  assert(error instanceof ConnectionError);
  assertEquals([status, error.code], ["offline", "host"]);
  assertStringIncludes(error.message, `"${hostOf(site.url)}"`);
  assertStringIncludes(error.message, "add it to hosts");
  await assertRejects(() => tokenAt(site.url), Error, "add it to hosts");
  assertEquals(site.log.map(({ cause }) => cause), [error.message, error.message]);

  assertEquals((await signIn(site.server.url)).status, "online");
  assert(await tokenAt(site.server.url));
});

Deno.test("a proxy that is among the hosts can be dialed, and the list replaces the default", async () => {
  await using site = await relayed((url) => ({ hosts: [url] }));
  assertEquals((await signIn(site.url)).status, "online");
  assert(await tokenAt(site.url));
  assertEquals((await signIn(site.server.url)).error?.code, "host");
});

Deno.test("a relay can't sign in with what a router signs for it", async () => {
  await using site = await relayed();
  const identity = await Identity.generate();
  const causeAt = async (url: string) => {
    const { promise, resolve: log } = Promise.withResolvers<LogEntry>();
    await using _router = await route({ servers: [url], identity, port: 0, log });
    return String((await promise).cause);
  };
  assertStringIncludes(await causeAt(site.url), "add it to hosts");
  assertStringIncludes(await causeAt(site.server.url), "not PostgreSQL");
});

Deno.test("a proof whose host was replaced or left out is refused", async () => {
  await using world = new World();
  for (const [signed, sent] of [["b.example", "(in process)"], ["", undefined]]) {
    const client = await RawClient.greeted(world);
    const [answer] = await client.send({ ...await client.auth("alice", signed), host: sent });
    assertEquals(answer.error.code, sent ? "signature" : "host");
  }

  await using server = await serve({ port: 0, store: ":memory:", log() {} });
  const [url, principal] = [server.url + TOKEN_PATH, didOf("alice")];
  const offer = await (await fetch(url)).json();
  for (const [signed, host] of [["b.example", hostOf(server.url)], ["", undefined]]) {
    const statement = tokenStatement(principal, { ...offer, host: signed });
    const signature = await signStatement(signerOf("alice"), statement);
    const body = JSON.stringify({ ...offer, principal, host, signature });
    const { code } = await (await fetch(url, { method: "POST", body })).json();
    assertEquals(code, host ? "signature" : "host");
  }
});

Deno.test("hosts differ by name, port and path prefix, and not by spelling", () => {
  const takes = (entry: string, url: string) => !hostMismatch(parseHosts([entry])!, hostOf(url));
  const cases: [entry: string, same: string, other: string][] = [
    ["Sync.Example", "wss://SYNC.example:443/", "https://sync.example:8443"],
    ["https://sync.example:443/", "ws://sync.example?a=1", "https://sync.example/b"],
    ["app.example/a/", "https://app.example/a", "https://app.example/b"],
    ["[0:0::1]:8787", "http://[::1]:8787", "http://[::1]:8788"],
    ["bücher.example", "https://xn--bcher-kva.example", "https://bucher.example"],
    ["localhost:*", "http://localhost:5173", "http://localhost.example:5173"],
  ];
  for (const [entry, same, other] of cases) {
    assertEquals([takes(entry, same), takes(entry, other)], [true, false], entry);
  }
  for (const entry of ["", "*", "*.example", "a b", "a,b", "::1", "a:b", "me@a", "ftp://a"]) {
    assertThrows(() => parseHosts([entry]), ValidationError, "A host looks like");
  }
  assertEquals(ownHosts("http://10.0.0.1:8787"), ["10.0.0.1:8787"]);
});
