import { assert, assertEquals, assertRejects } from "@std/assert";
import { firstState } from "../../host/live/live.ts";
import { serve } from "../../host/server/mod.ts";
import { Identity, RuntimeClient, WorkerError } from "../../mod.ts";
import { record, shown, track } from "../support/observe.ts";
import { World } from "../support/world.ts";

const identity = await Identity.generate();
const QUIET = { port: 0, store: ":memory:", log() {} };
const ENTRY = `import { exposeRuntime } from "${import.meta.resolve("../../worker/mod.ts")}";`;
const workerOf = (source: string) =>
  new Worker(`data:text/javascript,${encodeURIComponent(source)}`, { type: "module" });

Deno.test("connect waits for a worker that is late, and finds one that was early", async () => {
  await using server = await serve(QUIET);
  const late = workerOf(`${ENTRY} addEventListener("message", exposeRuntime, { once: true });`);
  const early = workerOf(`${ENTRY} exposeRuntime();`);
  await new Promise((resolve) => early.addEventListener("message", resolve));
  for (const worker of [late, early]) {
    await using client = await RuntimeClient.connect({ url: server.url, identity, worker });
    assertEquals(await client.spaceAccess(identity.did).get(), "OWNER");
    await assertRejects(
      () => RuntimeClient.connect({ url: server.url, identity, worker }),
      WorkerError,
    );
  }
});

Deno.test("connect resolves with the server down, and calls wait for it", async () => {
  const first = await serve(QUIET);
  await first.close();
  await using client = await RuntimeClient.connect({
    url: first.url,
    identity,
    backoff: { max: 10 },
  });
  const write = client.cell(identity.did, "note").set("early");
  await firstState(client.connection, ({ status }) => status === "offline");
  await using _server = await serve({ ...QUIET, port: first.port });
  await write;
});

Deno.test("a worker that fails to load rejects connect", async () => {
  for (const source of ['throw new Error("no luck")', "syntax error"]) {
    const options = { url: "http://127.0.0.1", identity, worker: workerOf(source) };
    assertEquals(
      (await assertRejects(() => RuntimeClient.connect(options), WorkerError)).code,
      "crashed",
    );
  }
});

Deno.test("a worker's failure is heard from the moment that connect is called", async () => {
  const worker = workerOf(`${ENTRY} exposeRuntime();`);
  const connecting = RuntimeClient.connect({ url: "http://127.0.0.1", identity, worker });
  const failure = new ErrorEvent("error", { message: "too soon", cancelable: true });
  worker.dispatchEvent(failure);
  await assertRejects(() => connecting, WorkerError, "too soon");
  assert(failure.defaultPrevented);
});

const DEATHS: Record<string, (worker: Worker) => void> = {
  "a crash": (worker) => worker.postMessage({ run: "throw new Error('crash')" }),
  "self.close()": (worker) => worker.postMessage({ run: "close()" }),
  "terminate()": (worker) => worker.terminate(),
};

for (const [death, kill] of Object.entries(DEATHS)) {
  Deno.test(`after ${death}, pending and later calls reject, and handles are not live`, async () => {
    const server = await serve(QUIET);
    const worker = workerOf(
      `${ENTRY} exposeRuntime(); addEventListener("message", (e) => eval(e.data.run));`,
    );
    await using client = await RuntimeClient.connect({ url: server.url, identity, worker });
    const [note, level] = [client.cell(identity.did, "note"), client.spaceAccess(identity.did)];
    await Promise.all([note.set("hello"), level.get()]);
    await server.close();
    const states = record(note);
    const write = track(note.set("pending"));
    const calls = () => [
      client.cell(identity.did, "unloaded").get(),
      client.cell(identity.did, "unloaded").update(() => 1),
      client.synced(),
      client.createSpace(),
      client.retrySpaceAccess(identity.did),
    ];
    const pending = calls();
    kill(worker);
    for (const round of [() => pending, calls]) {
      for (const result of await Promise.allSettled(round())) {
        assert(result.status === "rejected" && result.reason instanceof WorkerError);
      }
    }
    await assertRejects(() => client.online(), WorkerError);
    assertEquals([write.error.outcome, states.at(-1)!.status, level.state], [
      "unknown",
      "failed",
      undefined,
    ]);
  });
}

Deno.test("a worker that stops answering is given up on", async () => {
  await using world = await World.shared();
  const { bob, space } = world;
  await world.clock.advance(3_600_000);
  assertEquals(await bob.client.cell(space, "note").get(), "hello");
  bob.thread.toHost.hold();
  const synced = track(bob.client.synced());
  await world.clock.advance(35_000);
  assertEquals([synced.error.code, shown(bob.client.cell(space, "note"))], ["silent", "failed"]);
});

Deno.test("across a real worker and socket, no reply overtakes the events before it", async () => {
  await using server = await serve({ ...QUIET, admissionNotice: false });
  await using alice = await RuntimeClient.connect({ url: server.url, identity });
  await using bob = await RuntimeClient.connect({
    url: server.url,
    identity: await Identity.generate(),
  });
  const space = await alice.createSpace({ grants: { [bob.principal]: "READ" } });
  const note = bob.cell(space, "note");
  await note.get();
  const order: unknown[] = [];
  bob.addEventListener("spaceaccesslost", () => order.push(shown(note)));
  bob.addEventListener("spaceaccessrestored", () => order.push(shown(note)));
  const expected: unknown[] = [];
  for (let i = 0; i < 50; i++) {
    alice.revokeSpaceAccess(space, bob.principal);
    await alice.cell(space, "note").set(i);
    await bob.synced();
    order.push("synced");
    await alice.grantSpaceAccess(space, bob.principal, "READ");
    order.push(await bob.retrySpaceAccess(space));
    expected.push("denied", "synced", i, "admitted");
  }
  assertEquals(order, expected);
});
