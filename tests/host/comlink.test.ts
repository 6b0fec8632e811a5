import { assertEquals, assertRejects } from "@std/assert";
import { expose } from "comlink";
import { Identity, RuntimeClient, WorkerError } from "../../mod.ts";
import { record, track } from "../support/observe.ts";
import { World } from "../support/world.ts";

/** The names of the Comlink calls among the messages, and how many replies there are. */
function comlinkIn(messages: unknown[]) {
  const own = messages.splice(0).filter((message) => typeof message !== "string") as {
    path?: string[];
  }[];
  return {
    calls: own.flatMap(({ path }) => path ?? []),
    replies: own.filter(({ path }) => !path).length,
  };
}

Deno.test("a revoke, 100 retries and a regrant are three Comlink calls", async () => {
  await using world = await World.shared();
  const { alice, bob, bob: { thread: { posted, answered } }, space } = world;
  record(bob.client.cell(space, "note"));
  await world.idle();
  [posted, answered].forEach(comlinkIn);

  await alice.client.revokeSpaceAccess(space, bob.did);
  await world.idle();
  await Promise.all(Array.from({ length: 100 }, () => bob.client.retrySpaceAccess(space)));
  await alice.client.grantSpaceAccess(space, bob.did, "READ");
  await world.idle();
  // Nothing else crosses from the host, so there is no other way to ask.
  assertEquals(posted.length, 3);
  assertEquals(comlinkIn(posted), { calls: ["retrySpaceAccess"], replies: 2 });
  assertEquals(comlinkIn(answered), {
    calls: ["spaceaccesslost", "spaceaccessrestored"],
    replies: 1,
  });
  assertEquals(bob.events, ["lost", "restored"]);
});

Deno.test("the spaces of one tick share a call, and one that is held keeps no other waiting", async () => {
  await using world = await World.shared("none");
  const { alice, bob, bob: { thread: { posted, answered } } } = world;
  const spaces = await Promise.all([1, 2, 3].map(() => alice.client.createSpace()));
  answered.length = 0;
  for (const space of spaces) record(bob.client.cell(space, "note"));
  await world.idle();
  assertEquals([comlinkIn(answered).calls, bob.events], [["spaceaccesslost"], [
    "lost",
    "lost",
    "lost",
  ]]);

  const error = { name: "StoreError", message: "Try later", retriable: true };
  bob.link.tamperDown = (message) =>
    message.type === "session/refused" && message.session === 1 ? { ...message, error } : message;
  posted.length = 0;
  const retries = spaces.map((space) => track(bob.client.retrySpaceAccess(space)));
  await world.idle();
  assertEquals([comlinkIn(posted).calls, retries.map(({ value }) => value)], [
    ["retrySpaceAccess"],
    [undefined, "refused", "refused"],
  ]);
  bob.link.tamperDown = undefined;
  await world.clock.advance(1_000);
  assertEquals(retries[0].value, "refused");
});

Deno.test("a wait that follows a retry in the same tick does not overtake it", async () => {
  await using world = await World.shared("none", { admissionNotice: false });
  const { alice, bob, space } = world;
  record(bob.client.cell(space, "note"));
  await world.idle();
  await alice.client.grantSpaceAccess(space, bob.did, "READ");
  const retry = bob.client.retrySpaceAccess(space);
  await bob.client.synced(space);
  assertEquals(await retry, "admitted");
});

Deno.test("a worker of another release is told apart", async () => {
  const { port1: host, port2: scope } = new MessageChannel();
  expose({ call() {} }, scope);
  host.start();
  const worker = Object.assign(host, {
    terminate: () => [host, scope].forEach((port) => port.close()),
  });
  const options = {
    url: "http://127.0.0.1",
    identity: await Identity.generate(),
    worker: worker as never,
  };
  assertEquals(
    (await assertRejects(() => RuntimeClient.connect(options), WorkerError)).code,
    "version",
  );
});
