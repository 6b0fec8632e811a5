import { assertEquals, assertMatch, assertRejects } from "@std/assert";
import { HttpError } from "../../host/gate/mod.ts";
import { ClosedError, ConnectionError } from "../../protocol/errors/errors.ts";
import { FakeApi, HOME, OTHER } from "./fake_api.ts";

/** Keeps back the 401s of one path. Returns what lets them go. */
function holdRefusal(api: FakeApi, path: string): () => void {
  const { refuse } = api;
  const { promise, resolve } = Promise.withResolvers<void>();
  api.refuse = async (seen) => (seen.url.endsWith(path) && await promise, refuse(seen));
  return resolve;
}

Deno.test("a hundred 401s and a straggler give one refresh, and one retry each", async () => {
  using api = await FakeApi.connected();
  api.valid = "t2";
  const [give, release] = [api.holdToken(), holdRefusal(api, "/late")];
  const straggler = api.gate.fetch("/late");
  const paths = Array.from({ length: 100 }, (_, i) => `/${i}`);
  const burst = Promise.all(paths.map((path) => api.gate.fetch(path)));
  await api.clock.idle();
  give("t2");
  await burst;
  release();
  await straggler;
  assertEquals(api.asked.map(({ refresh }) => refresh), [false, true]);
  assertEquals(
    api.sent.sort(),
    [...paths, "/late"].flatMap((path) => [`${path} t1`, `${path} t2`]).sort(),
  );
});

Deno.test("a refresh that gives the same token is tried once, and a good one later recovers", async () => {
  using api = await FakeApi.connected();
  [api.valid, api.source] = ["t2", () => "t1"];
  assertEquals((await assertRejects(() => api.gate.fetch("/a"), HttpError)).status, 401);
  api.source = () => "t2";
  await api.gate.fetch("/b");
  assertEquals(api.sent, ["/a t1", "/a t1", "/b t1", "/b t2"]);
  assertEquals(api.settled, [true, true]);
});

Deno.test("a refresh that fails gives its own error, and a good one later recovers", async () => {
  using api = await FakeApi.connected();
  [api.valid, api.source] = ["t2", () => Promise.reject(new RangeError())];
  await assertRejects(() => api.gate.fetchRaw("/a"), RangeError);
  api.source = () => "t2";
  await api.gate.fetch("/b");
  assertEquals([api.sent, api.settled], [["/a t1", "/b t1", "/b t2"], [true, true]]);
});

Deno.test("a stalled refresh ends at the timeout, and its late token is dropped", async () => {
  using api = await FakeApi.connected();
  api.valid = "t2";
  const give = api.holdToken();
  const failed = assertRejects(() => api.gate.fetch("/a"), ConnectionError);
  await api.clock.idle();
  await api.clock.advance(15_000);
  assertEquals((await failed).code, "silent");
  await api.gate.fetch("/b");
  give("late");
  await api.clock.idle();
  await api.gate.fetch("/c");
  assertEquals(api.sent, ["/a t1", "/b t1", "/b t2", "/c t2"]);
});

Deno.test("a request made during a refresh waits for the new token", async () => {
  using api = await FakeApi.connected();
  api.valid = "t2";
  const give = api.holdToken();
  const first = api.gate.fetch("/a");
  await api.clock.idle();
  const second = api.gate.fetch("/b");
  await api.clock.idle();
  give("t2");
  await Promise.all([first, second]);
  assertEquals(api.sent.sort(), ["/a t1", "/a t2", "/b t2"]);
});

Deno.test("no request goes out as the next user, wherever it was at the change", async () => {
  using api = await FakeApi.connected();
  api.valid = "next";
  api.holdToken();
  const release = holdRefusal(api, "/in-flight");
  const failures: Promise<Error>[] = [
    assertRejects(() => api.gate.fetch("/in-flight"), HttpError),
    assertRejects(() => api.gate.fetch("/refreshing"), ClosedError),
  ];
  await api.clock.idle();
  const request = new Request(`${HOME}/being-read`, { method: "POST", body: "mine" });
  for (const input of ["/waiting", request]) {
    failures.push(assertRejects(() => api.gate.fetch(input), ClosedError));
  }
  api.gate.setTokenSource(() => "next");
  release();
  await Promise.all(failures);
  await api.gate.fetch("/theirs");
  assertEquals(api.sent, ["/in-flight t1", "/refreshing t1", "/theirs next"]);
});

Deno.test("a request that one server refused is not sent again to the next", async () => {
  using api = await FakeApi.connected();
  api.valid = "t2";
  const release = holdRefusal(api, "/a");
  const refused = api.gate.fetchRaw("/a");
  await api.clock.idle();
  api.gate.setServerUrl(OTHER);
  release();
  assertEquals([(await refused).status, api.sent], [401, ["/a t1"]]);
});

const post = (body: unknown): RequestInit => ({ method: "POST", body: body as BodyInit });

function form(): FormData {
  const form = new FormData();
  form.set("file", new File(["whole"], "a.txt"));
  return form;
}

const BODIES: [string, () => [string | Request, RequestInit?], type: RegExp, body: RegExp][] = [
  ["JSON", () => ["/a", post('"whole"')], /^application\/json$/, /^"whole"$/],
  ["FormData", () => ["/a", post(form())], /^multipart.*boundary=/, /\r\n\r\nwhole\r\n--/],
  ["Blob", () => ["/a", post(new Blob(["whole"], { type: "a/b" }))], /^a\/b$/, /^whole$/],
  ["Request", () => [new Request(`${HOME}/a`, post(form()))], /^multipart/, /\r\nwhole\r\n--/],
];

for (const [name, make, type, body] of BODIES) {
  Deno.test(`a ${name} body arrives whole on the retry`, async () => {
    using api = await FakeApi.connected();
    api.valid = "t2";
    await api.gate.fetch(...make());
    assertEquals(api.sent, ["/a t1", "/a t2"]);
    assertMatch(api.seen[1].headers.get("content-type")!, type);
    assertMatch(api.seen[1].body, body);
  });
}

async function* chunks(): AsyncGenerator<Uint8Array> {
  yield new TextEncoder().encode("whole");
}

const ONE_SHOTS = { stream: () => new Blob(["whole"]).stream(), generator: chunks };

for (const [name, make] of Object.entries(ONE_SHOTS)) {
  Deno.test(`a ${name} body fails at a 401, and is not sent again empty`, async () => {
    using api = await FakeApi.connected();
    api.valid = "t2";
    const error = await assertRejects(() => api.gate.fetch("/a", post(make())), ConnectionError);
    assertEquals([error.code, error.outcome], ["body", "rejected"]);
    await api.gate.fetch("/b", post(make()));
    assertEquals(api.sent, ["/a t1", "/b t2"]);
    assertEquals(api.seen.map(({ body }) => body), ["whole", "whole"]);
  });
}
