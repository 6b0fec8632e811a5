import { assertEquals } from "@std/assert";
import { AuthGate, identityToken } from "../../host/gate/mod.ts";
import { didOf } from "../support/keys.ts";
import { identityOf, join, postgresForFile, soon, startSite } from "./support.ts";

const postgres = await postgresForFile();

Deno.test("a router takes a new child to its tree's server, and any server lists all roots", async () => {
  await using site = await startSite(postgres, 2, { serviceDids: [didOf("service")] });
  await using alice = await join(site.url, "alice");
  await using service = await join(site.url, "service");
  using stack = new DisposableStack();
  const gate = new AuthGate({ url: site.url, token: identityToken(await identityOf("alice")) });
  stack.defer(() => gate.close());
  const create = async (body: object) => {
    const response = await soon(
      gate.fetch("/api/spaces", { method: "POST", body: JSON.stringify(body) }),
    );
    return (await response.json()).space;
  };
  const many = Object.fromEntries(
    Array.from({ length: 4_000 }, (_, i) => [`did:example:${i}`, "READ"]),
  );
  const roots = [await create({})];
  for (const server of site.servers) {
    const parent = await site.spaceOn(server, alice.client);
    roots.push(parent);
    for (const grants of [{}, {}, {}, many, many, many, many]) {
      assertEquals(
        (await alice.client.spaceMembers(await create({ grants, parent })).get())?.parent,
        parent,
      );
    }
  }
  await alice.client.deleteSpace(roots[0]);
  const { items } = await service.client.rootSpaces();
  const deleted = roots.map((root) => items.find(({ space }) => space === root)!.deleted);
  assertEquals(deleted, [true, undefined, undefined]);
  assertEquals(await service.client.disabledPrincipals(), { items: [] });
});
