import { assertEquals } from "@std/assert";
import * as z from "zod";
import type { HistoryPage } from "../../protocol/access/history.ts";
import { actingFor } from "../../protocol/identity/login.ts";
import { currentPrincipal, grantSpaceAccess, pattern, spaceOf } from "../../runner/builder/mod.ts";
import { MemoryClient } from "../../storage/client/memory_client.ts";
import { StorageManager } from "../../storage/replica/storage_manager.ts";
import { eventsOf } from "../http/events.ts";
import { outcome, sharedSite, signIn } from "../http/site.ts";
import { answerOf, overHttp, pieceAt } from "../serving/fixture/over_http.ts";
import { didOf, signerOf } from "../support/keys.ts";
import { otherOf, probed } from "../support/probe.ts";
import { World } from "../support/world.ts";

const [service, carol] = [didOf("service"), didOf("carol")];
const SERVICE = { serviceDids: [service] };
const as = (did: string, more = {}) => ({ "postern-act-for": did, ...more });
const authors = ({ items }: HistoryPage) => items.map(({ cause, by, via }) => [cause, by, via]);

Deno.test("a service that acts for a principal has their rights, and no more", async () => {
  await using site = await sharedSite("READ", SERVICE);
  const { alice, bob, note } = site;
  const backend = await site.signIn("service");
  const forBob = (method: string, path: string, value?: unknown) =>
    outcome(backend.send(method, path, value, as(bob.did)));
  assertEquals(await forBob("GET", note), "200");
  assertEquals(await forBob("PUT", note, "mine"), "403 level");
  assertEquals(await forBob("PUT", `/api/disabled/${alice.did}`), "403 service");
  assertEquals(await forBob("PUT", `${note}?scope=user`, "his own"), "204");
  assertEquals(await bob.read(`${note}?scope=user`), "his own");

  await backend.send("PUT", `/api/disabled/${bob.did}`);
  assertEquals(await forBob("GET", note), "403 denied");
  await backend.write(`/api/disabled/${bob.did}`);
  await using events = await eventsOf(backend.fetch(`${note}/events`, { headers: as(bob.did) }));
  await alice.write(site.bobsEntry);
  assertEquals((await events.take(2)).map(([type]) => type), ["document", "denied"]);
  assertEquals([await forBob("GET", note), await outcome(backend.fetch(note))], [
    "403 denied",
    "200",
  ]);
});

Deno.test("only a service can act for another, and only for one principal", async () => {
  await using site = await sharedSite("READ", SERVICE);
  const { alice, bob, note } = site;
  for (const did of [alice.did, bob.did]) {
    assertEquals(await outcome(bob.send("PUT", note, "mine", as(did))), "403 service");
  }
  const backend = await site.signIn("service");
  for (const named of ["", "*", "alice", `group:${site.space}`, `${alice.did}, ${bob.did}`]) {
    assertEquals([named, await outcome(backend.send("PUT", note, 1, as(named)))], [
      named,
      "400 did",
    ]);
  }
  assertEquals(await alice.read(note), "hello");
});

Deno.test("a stream's ticket has the rights of the principal for whom it was asked", async () => {
  await using site = await sharedSite("READ", SERVICE);
  const [backend, stream] = [await site.signIn("service"), `${site.note}/events`];
  const opened = async (did: string) => {
    const { ticket } = await (await backend.send("POST", stream, undefined, as(did))).json();
    return outcome(fetch(`${site.url}${stream}?ticket=${ticket}`, { headers: as(site.alice.did) }));
  };
  assertEquals([await opened(site.bob.did), await opened(carol)], ["200", "403 denied"]);
});

Deno.test("the history names the principal and the service, and keys are the principal's", async () => {
  await using site = await sharedSite("none", SERVICE);
  const { alice, bob } = site;
  const backend = await site.signIn("service");
  const post = async (did: string, path: string, value: object, more = {}) =>
    await (await backend.send("POST", path, value, as(did, more))).json();
  const [body, key] = [{ parent: site.space, grants: { [carol]: "READ" } }, {
    "idempotency-key": "k",
  }];
  const { space } = await post(alice.did, "/api/spaces", body, key);
  assertEquals(await (await alice.send("POST", "/api/spaces", body, key)).json(), { space });
  const base = `/api/spaces/${space}`;
  await post(bob.did, `${base}/join`, {
    token: (await post(alice.did, `${base}/invites`, {})).token,
  });
  await backend.send("PUT", `${base}/access/${carol}`, { level: "WRITE" }, as(alice.did));
  await alice.write(`${base}/access/${carol}`, { level: "READ" });
  await backend.send("DELETE", base, undefined, as(alice.did));
  const historyOf = async (did: string) =>
    authors(await alice.read(`${site.base}/history?principal=${did}`) as HistoryPage);
  assertEquals(await historyOf(carol), [
    ["deletion", alice.did, service],
    ["change", alice.did, undefined],
    ["change", alice.did, service],
    ["creation", alice.did, service],
  ]);
  assertEquals((await historyOf(bob.did))[1], ["invite", alice.did, service]);
});

Deno.test("a served handler runs as the named principal, and what it does is recorded with both", async () => {
  const Room = pattern({ name: "room", state: z.object({}) }, () => ({}));
  const code: Parameters<typeof probed>[0] = {
    served: true,
    handle({ state }) {
      for (const piece of [state, otherOf(state)]) grantSpaceAccess(piece, carol, "READ");
      state.key("n").set(1);
      return [currentPrincipal(), spaceOf(Room.inSpace(currentPrincipal()!).create())];
    },
  };
  const starting = probed(code, "WRITE", Room).then((
    world,
  ) => (world.options = SERVICE, world.restart().then(() => world)));
  await using site = await overHttp(starting);
  const { space, far, alice: { client, did } } = site.world;
  const piece = pieceAt(await signIn(site.url, "service"), space);
  const call = (named: string) => piece.call("run", null, as(named));
  assertEquals(await outcome(call(site.bob.did)), "403 denied");
  const [status, [principal, room]] = await answerOf(call(did), "result");
  assertEquals([status, principal], [200, did]);
  assertEquals(authors(await client.accessHistory(room)), [["creation", did, service]]);
  for (const changed of [space, far.space]) {
    assertEquals(authors(await client.accessHistory(changed))[0], ["change", did, service]);
  }
});

Deno.test("on a socket too, only a service's own signature for that principal will do", async () => {
  await using world = await World.shared("READ", SERVICE);
  const { space, alice, bob } = world;
  const write = async (signer: ReturnType<typeof actingFor>) => {
    const client = new MemoryClient({ transport: world.newLink(), clock: world.clock });
    const writing = new StorageManager({ client, signer })
      .commit(space, { writes: [[":note", [["set", [], "changed"]]]] });
    return await writing.then(() => "written", ({ code }) => code).finally(() => client.close());
  };
  assertEquals(await write(actingFor(signerOf("bob"), alice.did)), "service");
  assertEquals(
    await write({ ...actingFor(signerOf("bob"), alice.did), service: signerOf("service") }),
    "signature",
  );
  assertEquals(await write(actingFor(signerOf("service"), bob.did)), "level");
  assertEquals(await write(actingFor(signerOf("service"), alice.did)), "written");
});

Deno.test("a misspelt or empty Postern-Act-For is refused, and does not act as the service", async () => {
  await using site = await sharedSite("READ", SERVICE);
  const backend = await site.signIn("service");
  const put = (headers: HeadersInit) => outcome(backend.send("PUT", site.note, "mine", headers));
  for (const name of ["Postern-Act-As", "Postern-ActFor", "Postern_Act_For", "X-Postern-Act-For"]) {
    assertEquals([name, await put({ [name]: site.bob.did })], [name, "400 option"]);
  }
  assertEquals(await put(as("")), "400 did");
  assertEquals(await site.alice.read(site.note), "hello");
  assertEquals(await put({}), "204");
});
