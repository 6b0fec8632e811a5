import { assert, assertEquals, assertRejects, assertThrows } from "@std/assert";
import { AuthGate, type GateOptions } from "../../host/gate/mod.ts";
import { ClosedError, ConnectionError, ValidationError } from "../../protocol/errors/errors.ts";
import { denoOk } from "../support/process.ts";
import { FakeApi, HOME, never, OTHER, stalled } from "./fake_api.ts";

Deno.test("importing the gate and making one fetch nothing, and connecting does", async () => {
  const script = `
    let calls = 0;
    globalThis.fetch = async () => (calls++, new Response());
    const { AuthGate, Resource } = await import("./host/gate/mod.ts");
    const gate = new AuthGate({ url: "${HOME}", token: () => (calls++, "t") });
    gate.events("/events");
    new Resource(() => gate.fetch("/a"), { gate });
    await new Promise((resolve) => setImmediate(resolve));
    const before = calls;
    await gate.connect();
    console.log(before, calls);`;
  assertEquals(await denoOk(["eval", script]), "0 2\n");
});

Deno.test("requests made before the token is there wait for it, on one shared connect", async () => {
  using api = new FakeApi();
  const give = api.holdToken();
  const { gate } = api;
  const all = Promise.all([gate.fetch("/a"), gate.connect(), gate.connect(), gate.fetch("b")]);
  await api.clock.idle();
  assertEquals(api.sent, []);
  give("t1");
  await all;
  await gate.connect();
  await api.clock.idle();
  assertEquals(api.sent, ["/a t1", "/b t1"]);
  assertEquals([api.probes.length, api.asked.length, api.settled], [1, 1, [true]]);
});

Deno.test("an exempt path goes at once, without a token, and its 401 starts no refresh", async () => {
  using api = new FakeApi();
  assertEquals((await api.gate.fetchRaw("/api/auth/session-token?x=1")).status, 401);
  assertEquals([api.sent, api.asked], [["/api/auth/session-token?x=1 undefined"], []]);
});

Deno.test("after a failed connect the next request makes another, and announces it", async () => {
  using api = new FakeApi();
  api.down = true;
  assertEquals(
    (await assertRejects(() => api.gate.fetch("/a"), ConnectionError)).code,
    "unreachable",
  );
  api.down = false;
  await api.gate.fetch("/b");
  await api.clock.idle();
  assertEquals([api.sent, api.settled], [["/b t1"], [false, true]]);
});

Deno.test("a failed connect is retried three times and no more", async () => {
  using api = new FakeApi();
  api.down = true;
  api.gate.connect();
  await api.clock.advance(600_000);
  assertEquals([api.settled, api.clock.pendingTimers], [[false, false, false, false], 0]);
});

Deno.test("a boot retry finds a server that came late, and the retries end", async () => {
  using api = new FakeApi();
  api.down = true;
  api.gate.connect();
  await api.clock.advance(1_000);
  api.down = false;
  await api.clock.advance(600_000);
  assertEquals(api.settled, [false, false, true]);
});

const STALLS: Record<string, (api: FakeApi) => void> = {
  "a probe that gets no answer": (api) => api.health = never,
  "a probe's stalled body": (api) => api.health = () => stalled(),
  "a failed probe's stalled body": (api) => api.health = () => stalled(500),
  "a token source that never returns": (api) => api.source = never,
};

for (const [name, stall] of Object.entries(STALLS)) {
  Deno.test(`${name} fails the connect at the timeout, and holds no slot`, async () => {
    using api = new FakeApi();
    const { health, source } = api;
    stall(api);
    const failed = assertRejects(() => api.gate.fetch("/a"), ConnectionError);
    await api.clock.advance(15_000);
    assertEquals((await failed).code, "silent");
    assert(api.asked.every(({ signal }) => signal.aborted));
    Object.assign(api, { health, source });
    await api.gate.fetch("/b");
    assertEquals(api.sent, ["/b t1"]);
  });
}

Deno.test("one caller's abort leaves the connect to the others", async () => {
  using api = new FakeApi();
  const give = api.holdToken();
  const abort = new AbortController();
  const left = assertRejects(() => api.gate.fetch("/a", { signal: abort.signal }), RangeError);
  const stayed = api.gate.fetch("/b");
  abort.abort(new RangeError());
  await left;
  give("t1");
  await stayed;
  assertEquals(api.sent, ["/b t1"]);
});

Deno.test("a token that comes after a change of URL is dropped, and waiting requests follow", async () => {
  using api = new FakeApi();
  const give = api.holdToken();
  const waiting = api.gate.fetch("/a");
  await api.clock.idle();
  api.gate.setServerUrl(OTHER);
  await waiting;
  give("for-home");
  await api.clock.idle();
  await api.gate.fetch("/b");
  assertEquals(api.sent, [`${OTHER}/a t1`, `${OTHER}/b t1`]);
  assertEquals([api.settled, api.asked[0].signal.aborted], [[true], true]);
});

Deno.test("a change of URL frees a stalled probe and a stalled refresh", async () => {
  using api = await FakeApi.connected();
  api.health = ({ url }) => url.startsWith(HOME) ? never() : new Response();
  api.valid = "t2";
  api.holdToken();
  const stuck = [api.gate.probe(), api.gate.fetch("/a")]
    .map((wait) => assertRejects(() => wait, ClosedError));
  await api.clock.idle();
  api.gate.setServerUrl(OTHER);
  await Promise.all([...stuck, api.gate.probe(), api.gate.fetch("/b")]);
  assertEquals(api.sent, ["/a t1", `${OTHER}/b t2`]);
});

Deno.test("probes made together are one, and try only the fallbacks that are listed", async () => {
  for (const fallbackUrls of [[], [OTHER]]) {
    using api = new FakeApi({ fallbackUrls });
    api.health = ({ url }) => new Response(null, { status: url.startsWith(HOME) ? 503 : 200 });
    await Promise.allSettled([api.gate.probe(), api.gate.probe()]);
    assertEquals(api.probes, [HOME, ...fallbackUrls].map((url) => `${url}/health`));
    assertEquals(api.gate.url, fallbackUrls[0] ?? HOME);
  }
});

Deno.test("a token that was on its way during a move to a fallback is not sent there", async () => {
  using api = new FakeApi({ fallbackUrls: [OTHER] });
  const give = api.holdToken();
  const waiting = api.gate.fetch("/a");
  await api.clock.idle();
  api.health = ({ url }) => new Response(null, { status: url.startsWith(HOME) ? 503 : 200 });
  await api.gate.probe();
  give("for-home");
  await waiting;
  assertEquals(api.sent, [`${OTHER}/a t1`]);
});

Deno.test("forceReconnect probes again and asks for a fresh token", async () => {
  using api = await FakeApi.connected();
  await api.gate.forceReconnect();
  assertEquals([api.probes.length, api.asked.map(({ refresh }) => refresh)], [2, [false, true]]);
});

Deno.test("closing rejects waiting and later requests, and leaves no timer", async () => {
  using api = new FakeApi();
  api.holdToken();
  const waiting = assertRejects(() => api.gate.connect(), ClosedError);
  await api.clock.idle();
  api.gate.close();
  await waiting;
  for (const path of ["/a", "/health"]) {
    await assertRejects(() => api.gate.fetch(path), ClosedError);
  }
  assertEquals([api.sent, api.clock.pendingTimers], [[], 0]);
});

Deno.test("bad options are refused at once, and a bad token without showing it", async () => {
  const bad = [{ url: "home" }, { token: "t" }, { timeout: -1 }, { bootRetries: [NaN] }, { ur: 1 }];
  for (const options of bad) {
    const given = { url: HOME, token: () => "t", ...options } as GateOptions;
    assertThrows(() => new AuthGate(given), ValidationError);
  }
  using api = new FakeApi({ token: () => "a secret" });
  const { message } = await assertRejects(() => api.gate.fetch("/a"), ValidationError);
  assertEquals([message.includes("secret"), api.sent], [false, []]);
});
