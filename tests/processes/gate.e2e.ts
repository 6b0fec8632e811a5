import { assertEquals, assertInstanceOf, assertRejects } from "@std/assert";
import {
  AuthGate,
  type GateOptions,
  HttpError,
  identityToken,
  Resource,
} from "../../host/gate/mod.ts";
import { firstState } from "../../host/live/live.ts";
import { ConnectionError } from "../../protocol/errors/errors.ts";
import { Identity } from "../../protocol/identity/identity.ts";
import { ManualClock } from "../support/manual_clock.ts";
import { serverProcess, tempFolder } from "../support/process.ts";

const start = (folder: string, port = "0") =>
  serverProcess(["--port", port, "--store", `${folder}/gate.db`, "--creator", "anyone"]);

/** A new principal's gate, with the status of each answer and the `refresh` of each token. */
async function signIn(url: string, options?: Partial<GateOptions>) {
  const identity = await Identity.generate();
  const source = identityToken(identity);
  const [statuses, refreshes]: [number[], boolean[]] = [[], []];
  const gate = new AuthGate({
    url,
    token: (request) => (refreshes.push(request.refresh), source(request)),
    async fetch(url, init) {
      const response = await fetch(url, init);
      statuses.push(response.status);
      return response;
    },
    ...options,
  });
  const call = async (path: string, method = "GET", value?: unknown) => {
    const text = await (await gate.fetch(path, { method, body: JSON.stringify(value) })).text();
    return text && JSON.parse(text);
  };
  const close = () => gate.close();
  return { did: identity.did, gate, call, statuses, refreshes, [Symbol.dispose]: close };
}

/** Follows a stream. `next` gives each event's type and data in turn, and at last the error. */
function follow(gate: AuthGate, path: string): { next(): Promise<unknown> } {
  const { readable, writable } = new TransformStream<unknown, unknown>();
  const [reader, writer] = [readable.getReader(), writable.getWriter()];
  gate.events(path).subscribe(
    ({ type, data }) => writer.write(type === "document" ? JSON.parse(data) : type),
    (error) => writer.write(error),
  );
  return { next: async () => (await reader.read()).value };
}

Deno.test("a server that starts late gives an error, then the value, and never a 401", async () => {
  using folder = tempFolder();
  await using first = await start(folder.path);
  using owner = await signIn(first.url);
  const { space } = await owner.call("/api/spaces", "POST", { grants: { "*": "READ" } });
  const note = `/api/spaces/${space}/documents/note`;
  await owner.call(note, "PUT", "hello");
  await first.stop();

  const clock = new ManualClock();
  using reader = await signIn(first.url, { clock });
  const resource = new Resource(() => reader.call(note), { gate: reader.gate });
  using stack = new DisposableStack();
  stack.defer(resource.subscribe(() => {}));
  await assertRejects(() => reader.gate.connect(), ConnectionError);
  await clock.idle();
  assertEquals([resource.state.status, "value" in resource.state], ["errored", false]);

  await using _second = await start(folder.path, first.port);
  await clock.advance(1_000);
  const state = await firstState(resource, ({ status }) => status === "resolved");
  assertEquals(state, { status: "resolved", value: "hello" });
  assertEquals([reader.statuses, reader.refreshes], [[200, 200], [false]]);
});

Deno.test("a restart costs one refresh, and a stream goes on until a revoke", async () => {
  using folder = tempFolder();
  await using first = await start(folder.path);
  using alice = await signIn(first.url);
  using bob = await signIn(first.url);
  const { space } = await alice.call("/api/spaces", "POST", { grants: { [bob.did]: "READ" } });
  const note = `/api/spaces/${space}/documents/note`;
  await alice.call(note, "PUT", 1);
  const changes = follow(bob.gate, `${note}/events`);
  assertEquals(await changes.next(), 1);

  await first.stop();
  await using _second = await start(folder.path, first.port);
  const reads = await Promise.all(Array.from({ length: 20 }, () => alice.call(note)));
  assertEquals([reads, alice.refreshes], [Array(20).fill(1), [false, true]]);
  assertEquals(await bob.call(note), 1);
  await alice.call(note, "PUT", 2);
  assertEquals([await changes.next(), bob.refreshes], [2, [false, true]]);

  await alice.call(`/api/spaces/${space}/access/${bob.did}`, "DELETE");
  assertEquals(await changes.next(), "denied");
  const error = await changes.next();
  assertInstanceOf(error, HttpError);
  assertEquals(error.status, 403);
});

Deno.test("a stalled server fails the connect at the timeout, and works once it goes on", {
  ignore: Deno.build.os === "windows",
}, async () => {
  using folder = tempFolder();
  await using server = await start(folder.path);
  Deno.kill(server.pid, "SIGSTOP");
  const clock = new ManualClock();
  // One stalls in its probe, and the other in its token exchange.
  using probing = await signIn(server.url, { clock });
  using signing = await signIn(server.url, { clock, healthPath: null });
  const failures = [probing, signing].map(({ call }) =>
    assertRejects(() => call("/api/spaces", "POST", {}), ConnectionError)
  );
  await clock.advance(15_000);
  assertEquals((await Promise.all(failures)).map(({ code }) => code), ["silent", "silent"]);

  Deno.kill(server.pid, "SIGCONT");
  for (const { call } of [probing, signing]) await call("/api/spaces", "POST", {});
  assertEquals([probing.statuses, signing.statuses], [[200, 201], [201]]);

  const { did: audience } = await Identity.generate();
  const token = identityToken(await Identity.generate(), { audience });
  using pinned = await signIn(server.url, { token });
  const refused = await assertRejects(() => pinned.gate.ensureReady(), HttpError);
  assertEquals([refused.status, refused.code], [401, "signature"]);
});
