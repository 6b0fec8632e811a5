import { assertEquals, assertRejects } from "@std/assert";
import { HttpError } from "../../host/gate/mod.ts";
import { ConnectionError, ValidationError } from "../../protocol/errors/errors.ts";
import { FakeApi, HOME, OTHER, stalled } from "./fake_api.ts";

Deno.test("a failure is thrown with its status, body and code, and its message first", async () => {
  using api = new FakeApi();
  const cases: [body: unknown, message: string, code?: string][] = [
    [{ error: "FULL", message: "No room" }, "No room", "FULL"],
    [{ error: "No room", code: "full" }, "No room", "full"],
    [{ message: { nested: true } }, '{"nested":true}'],
    [{ message: ["Too long", "Too wide"], error: "BIG" }, "Too long; Too wide", "BIG"],
    [{ error: { message: "No room" } }, '{"message":"No room"}'],
    [{ message: null, error: true }, "HTTP 413"],
    [null, "HTTP 413"],
    ["<h1>Too large</h1>", "HTTP 413"],
  ];
  for (const [body, message, code] of cases) {
    const text = typeof body === "string" ? body : JSON.stringify(body);
    api.answer = () => new Response(text, { status: 413 });
    const error = await assertRejects(() => api.gate.fetch("/a"), HttpError);
    assertEquals([error.status, error.body, error.message, error.code], [413, body, message, code]);
  }
});

Deno.test("a failure whose body stalls is still thrown, with its status", async () => {
  using api = await FakeApi.connected();
  api.answer = () => stalled(500);
  const failed = assertRejects(() => api.gate.fetch("/a"), HttpError);
  await api.clock.idle();
  await api.clock.advance(15_000);
  const { status, body } = await failed;
  assertEquals([status, body], [500, undefined]);
});

Deno.test("a 403 is announced before either caller hears, and fetchRaw leaves the body", async () => {
  using api = new FakeApi();
  const order: unknown[] = [];
  api.gate.addEventListener("forbidden", () => order.push("forbidden"));
  for (const status of [403, 422]) {
    api.answer = () => Response.json({ status }, { status });
    order.push((await assertRejects(() => api.gate.fetch("/a"), HttpError)).status);
    order.push((await (await api.gate.fetchRaw("/a")).json()).status);
  }
  assertEquals(order, ["forbidden", 403, "forbidden", 403, 422, 422]);
  assertEquals(api.asked.length, 1);
});

Deno.test("the token goes only to the gate's own origin", async () => {
  using api = await FakeApi.connected();
  const foreign = [OTHER, `${HOME}:81`, `${HOME}.other.test`, "https://home.test"];
  for (const origin of foreign) {
    const url = `${origin}/a`;
    for (const input of [url, new URL(url), new Request(url)]) await api.gate.fetchRaw(input);
  }
  assertEquals(api.seen.splice(0).map(({ token }) => token), Array(12).fill(undefined));
  assertEquals(api.asked.length, 1);
  for (const input of [`${HOME}/a`, "//other.test/a", "@other.test/a"]) await api.gate.fetch(input);
  assertEquals(api.sent, ["/a t1", "//other.test/a t1", "/@other.test/a t1"]);
});

Deno.test("the first answer after an outage is announced, once", async () => {
  using api = await FakeApi.connected();
  api.down = true;
  await assertRejects(() => api.gate.fetch("/a"), ConnectionError);
  api.down = false;
  await api.gate.fetch("/a");
  await api.gate.fetch("/a");
  assertEquals(api.settled, [true, true]);
});

Deno.test("a proxy's 502 is an outage, and not the end of one", async () => {
  using api = await FakeApi.connected();
  const { answer } = api;
  api.answer = () => new Response(null, { status: 502 });
  await api.gate.fetchRaw("/a");
  await api.gate.fetchRaw("/a");
  assertEquals(api.settled, [true]);
  api.answer = answer;
  await api.gate.fetch("/a");
  assertEquals(api.settled, [true, true]);
});

Deno.test("a caller's headers are kept, but for the one that carries the token", async () => {
  using api = new FakeApi();
  const headers = { "Content-Type": "text/csv", "Authorization": "Bearer mine", "X-Tag": "a" };
  await api.gate.fetch("/a", { method: "POST", body: "a,b", headers });
  assertEquals(Object.fromEntries(api.seen[0].headers), {
    "authorization": "Bearer t1",
    "content-type": "text/csv",
    "x-tag": "a",
  });
});

Deno.test("a request that can't be sent is the caller's mistake, and no outage", async () => {
  using api = await FakeApi.connected();
  const locked = new Blob(["a"]).stream();
  locked.getReader();
  const used = new Request(HOME, { method: "POST", body: "a" });
  await used.text();
  const cases: [input: string | Request, init: RequestInit, cause: string][] = [
    ["/a", { body: "on a GET" }, "body"],
    ["/a", { body: new Blob(["on a GET"]).stream() }, "body"],
    ["/a", { method: "no method" }, "ethod"],
    ["/a", { headers: { "x-key": "sec\nret" } }, "header"],
    ["/a", { method: "POST", body: locked }, "already being read"],
    ["http://sec ret/", {}, "URL"],
    [new Request(HOME), { headers: { "x-key": "sec\nret" } }, "header"],
    [used, {}, "body"],
  ];
  for (const [input, init, cause] of cases) {
    const error = await assertRejects(() => api.gate.fetch(input, init), ValidationError, cause);
    assertEquals([error.code, error.message.includes("sec")], ["request", false]);
  }
  await api.gate.fetch("/a");
  assertEquals([api.sent, api.settled], [["/a t1"], [true]]);

  api.down = true;
  const body = new Blob(["a"]).stream();
  await assertRejects(() => api.gate.fetch("/a", { method: "POST", body }), ConnectionError);
});
