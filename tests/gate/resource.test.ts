import { assertEquals, assertRejects } from "@std/assert";
import { Resource } from "../../host/gate/mod.ts";
import { turn } from "../support/manual_clock.ts";
import { FakeApi } from "./fake_api.ts";

/** A subscribed resource, and each of its states as its status and its value, if it has one. */
async function watch({ gate }: FakeApi) {
  const resource = new Resource<string>(async () => (await gate.fetch("/plan")).json(), { gate });
  const states: string[] = [];
  const stop = resource.subscribe((state) =>
    states.push("value" in state ? `${state.status} ${state.value}` : state.status)
  );
  await turn();
  return { resource, states, stop, [Symbol.dispose]: stop };
}

/** Gives this process a `document` for a while. */
function fakePage(): EventTarget & { hidden: boolean } & Disposable {
  const page = Object.assign(new EventTarget(), {
    hidden: false,
    [Symbol.dispose]: () => void Reflect.deleteProperty(globalThis, "document"),
  });
  Object.assign(globalThis, { document: page });
  return page;
}

const COMEBACKS: Record<string, (api: FakeApi) => unknown> = {
  online: () => dispatchEvent(new Event("online")),
  focus: () => dispatchEvent(new Event("focus")),
  visibilitychange: () => document.dispatchEvent(new Event("visibilitychange")),
  connectsettled: (api) => api.gate.forceReconnect(),
};

for (const [name, comeBack] of Object.entries(COMEBACKS)) {
  Deno.test(`a failed load shows no value, and ${name} loads it only while errored`, async () => {
    using _page = fakePage();
    using api = new FakeApi();
    api.down = true;
    using plan = await watch(api);
    api.down = false;
    for (let i = 0; i < 2; i++) await comeBack(api), await turn();
    assertEquals(plan.states, ["unresolved", "errored", "resolved fine"]);
    assertEquals(api.sent, ["/plan t1"]);
  });
}

Deno.test("failures keep the last good value, and a denial drops it for good", async () => {
  using api = new FakeApi();
  using plan = await watch(api);
  for (const status of [500, 401, 403, 500]) {
    api.answer = () => Response.json("an error's body", { status });
    await plan.resource.reload();
  }
  assertEquals(plan.states.slice(2), ["errored fine", "errored fine", "errored", "errored"]);
});

Deno.test("a recovery right after the first connect is not missed", async () => {
  using api = new FakeApi();
  using plan = await watch(api);
  api.down = true;
  await plan.resource.reload();
  api.down = false;
  await api.gate.fetch("/other");
  await turn();
  assertEquals(plan.states, ["unresolved", "resolved fine", "errored fine", "resolved fine"]);
});

Deno.test("a hidden page, a failed connect and a resource without subscribers load nothing", async () => {
  using page = fakePage();
  using api = new FakeApi();
  api.down = true;
  using plan = await watch(api);
  page.hidden = true;
  page.dispatchEvent(new Event("visibilitychange"));
  await assertRejects(() => api.gate.ensureReady());
  await turn();
  plan.stop();
  api.down = false;
  dispatchEvent(new Event("focus"));
  await turn();
  assertEquals([plan.states, api.probes.length], [["unresolved", "errored"], 2]);
  const stop = plan.resource.subscribe(() => {});
  await turn();
  stop();
  assertEquals(plan.resource.state, { status: "resolved", value: "fine" });
});

Deno.test("a load that was replaced is aborted, and its late value is dropped", async () => {
  const loads: { signal: AbortSignal; resolve(value: string): void }[] = [];
  const resource = new Resource<string>(({ signal }) =>
    new Promise((resolve) => loads.push({ signal, resolve }))
  );
  const both = Promise.all([resource.reload(), resource.reload()]);
  loads[1].resolve("new");
  await turn();
  loads[0].resolve("old");
  await both;
  assertEquals(resource.state, { status: "resolved", value: "new" });
  assertEquals(loads.map(({ signal }) => signal.aborted), [true, false]);
});

Deno.test("a change of user drops the last one's value at once, and loads the next one's", async () => {
  using api = new FakeApi();
  api.answer = ({ token }) => Response.json(token);
  using plan = await watch(api);
  for (const token of ["t2", "t3"]) {
    api.gate.setTokenSource(() => api.valid = token);
    assertEquals(plan.states.at(-1), "unresolved");
    await turn();
    assertEquals(plan.states.at(-1), `resolved ${token}`);
  }
  api.gate.close();
  await turn();
  assertEquals(plan.states.slice(-2), ["unresolved", "errored"]);
});

Deno.test("without a subscriber, neither a value nor a late answer outlives its user", async () => {
  using api = new FakeApi();
  const late = Promise.withResolvers<string>();
  const resources = [Promise.resolve("hers"), late.promise]
    .map((answer) => new Resource(() => answer, { gate: api.gate }));
  const loads = resources.map((resource) => resource.reload());
  await loads[0];
  assertEquals(resources[0].state.status, "resolved");
  api.gate.setTokenSource(() => "t2");
  late.resolve("hers");
  await loads[1];
  assertEquals(resources.map(({ state }) => state.status), ["unresolved", "unresolved"]);
});

Deno.test("comebacks that follow another within a second load once, when that second is over", async () => {
  using api = new FakeApi();
  api.answer = () => new Response("", { status: 500 });
  using plan = await watch(api);
  await api.gate.forceReconnect();
  await turn();
  api.answer = () => Response.json("fine");
  for (let i = 0; i < 2; i++) await api.gate.forceReconnect(), await turn();
  assertEquals(api.sent.length, 2);
  await api.clock.advance(1_000);
  await turn();
  assertEquals([plan.states.at(-1), api.sent.length], ["resolved fine", 3]);
});

Deno.test("a comeback during a load that then fails loads again", async () => {
  using api = new FakeApi();
  api.down = true;
  using plan = await watch(api);
  api.down = false;
  await api.gate.connect();
  await turn();
  api.answer = () => new Response("", { status: 500 });
  await plan.resource.reload();
  const late = Promise.withResolvers<Response>();
  api.answer = () => late.promise;
  plan.resource.reload();
  await turn();
  api.answer = () => Response.json("back");
  dispatchEvent(new Event("online"));
  late.resolve(new Response("", { status: 500 }));
  await turn();
  assertEquals(plan.states.at(-1), "resolved back");
});
