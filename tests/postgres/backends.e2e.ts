import { assertEquals, assertRejects } from "@std/assert";
import { AuthorizationError, type DID, RuntimeClient } from "../../mod.ts";
import { outcome, signIn } from "../http/site.ts";
import { answerOf, pieceAt } from "../serving/fixture/over_http.ts";
import { didOf } from "../support/keys.ts";
import { Probe } from "./patterns.ts";
import { identityOf, join, postgresForFile, soon, startSite } from "./support.ts";

const postgres = await postgresForFile();
const service = didOf("service");
const OPTIONS = { serviceDids: [service], patterns: import.meta.resolve("./patterns.ts") };

/** Repeats a request for as long as its space is between servers. */
async function answered(send: () => Promise<Response>) {
  for (const end = Date.now() + 40_000; Date.now() < end;) {
    const answer = await answerOf(send());
    if (answer[0] !== 503) return answer;
  }
  throw new Error("No server took the space over");
}

Deno.test("keys hold through a router, and after their spaces have moved to another server", async () => {
  await using site = await startSite(postgres, 3, OPTIONS);
  await using owner = await join(site.url, "alice");
  const [alice, backend] = [await signIn(site.url, "alice"), await signIn(site.url, "service")];
  const near = await site.spaceOn(site.servers[1], owner.client);
  const far = await site.spaceOn(site.servers[2], owner.client);
  const { link } = await owner.client.createPiece(far, Probe, { id: "root" });
  await owner.client.createPiece(near, Probe, { id: "root", state: { other: link } });
  const key = (key: string) => ({ "idempotency-key": key });
  const roots = Array.from(
    { length: 16 },
    (_, i) => () => alice.send("POST", "/api/spaces", {}, key(`root ${i}`)),
  );
  const requests = [
    ...roots,
    () => alice.send("POST", "/api/spaces", { parent: near }, key("child")),
    () => alice.send("POST", `/api/spaces/${near}/collections/orders/items`, {}, key("item")),
    () => alice.send("POST", `/api/spaces/${near}/invites`, {}, key("invite")),
    () => pieceAt(alice, near).call("run", "near", key("near")),
    () => pieceAt(alice, near).call("run", "far", key("far")),
  ];
  const sendAll = () => Promise.all(requests.map((send) => answerOf(send())));
  const [first, second] = await soon(Promise.all([sendAll(), sendAll()]));
  assertEquals(first.map(([status]) => status), [...Array(19).fill(201), 200, 200]);
  assertEquals(second, first);
  const made: DID[] = first.slice(0, roots.length).map(([, { space }]) => space);
  assertEquals(new Set(await Promise.all(made.map(site.serverOf))).size > 1, true);
  for (const space of made) await alice.read(`/api/spaces/${space}/access`);
  for (let i = 0; i < 8; i++) {
    const path = `/api/disabled/${didOf("bob")}`;
    assertEquals(await outcome(backend.send("PUT", path, undefined, key("off"))), "204");
  }

  await site.servers[1].close();
  await site.servers[2].close();
  assertEquals(await Promise.all(requests.map(answered)), first);
  for (const space of [near, far]) {
    assertEquals(await answered(() => pieceAt(alice, space).output("value")), [200, { value: 1 }]);
  }
});

Deno.test("a service acts for a principal through a router, and nobody else does", async () => {
  await using site = await startSite(postgres, 2, OPTIONS);
  await using alice = await join(site.url, "alice");
  const connect = async (name: string) =>
    RuntimeClient.connect({
      url: site.url,
      identity: await identityOf(name),
      actFor: didOf("alice"),
    });
  await using acting = await connect("service");
  const backend = await signIn(site.url, "service");
  for (const server of site.servers) {
    const space = await site.spaceOn(server, alice.client);
    await soon(acting.grantSpaceAccess(space, didOf("bob"), "READ"));
    for (const headers of [{ "postern-act-as": didOf("alice") }, { "postern-act-for": "" }]) {
      const refused = backend.send("DELETE", `/api/spaces/${space}`, undefined, headers as never);
      assertEquals((await outcome(refused)).slice(0, 3), "400");
    }
    const revoke = (did: DID) =>
      outcome(
        backend.send("DELETE", `/api/spaces/${space}/access/${didOf("bob")}`, undefined, {
          "postern-act-for": did,
        }),
      );
    assertEquals([await revoke(didOf("carol")), await revoke(didOf("alice"))], [
      "403 denied",
      "204",
    ]);
    const { items } = await alice.client.accessHistory(space);
    assertEquals(
      items.map(({ by, via }) => [by, via]),
      [service, service, undefined].map((via) => [didOf("alice"), via]),
    );
    await assertRejects(async () => {
      await using other = await connect("bob");
      await soon(other.synced(space));
    }, AuthorizationError);
  }
});
