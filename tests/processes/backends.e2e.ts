import { assertEquals, assertRejects, assertStringIncludes } from "@std/assert";
import { createKeyFile, readKeyFile } from "../../host/cli/connection/key_file.ts";
import { serve } from "../../host/server/mod.ts";
import { AuthorizationError, Identity, RuntimeClient, ValidationError } from "../../mod.ts";
import { fails, ok, startScene } from "../cli/command.ts";
import { didOf, seedOf } from "../support/keys.ts";
import { ROOT, tempFolder } from "../support/process.ts";

const [service, carol] = [didOf("service"), didOf("carol")];

Deno.test("a client with actFor is that principal, in blobs, the history and the change feed", async () => {
  await using server = await serve({
    port: 0,
    store: ":memory:",
    log() {},
    serviceDids: [service],
  });
  const options = { url: server.url, identity: await Identity.fromSeed(seedOf("service")) };
  await using client = await RuntimeClient.connect({ ...options, actFor: carol });
  const space = await client.createSpace();
  await client.cell(space, "note").set("hers");
  assertEquals([
    client.principal,
    (await client.accessHistory(space)).items.map(({ cause, by, via }) => [cause, by, via]),
  ], [carol, [[
    "creation",
    carol,
    service,
  ]]]);
  for await (const change of client.changes(space)) {
    if (change.id !== "note") continue;
    assertEquals([change.by, change.via], [carol, service]);
    break;
  }
  await using own = await RuntimeClient.connect(options);
  const closed = await own.createSpace({ grants: { [carol]: "READ" } });
  await client.putBlob(space, "bytes");
  await assertRejects(() => client.putBlob(closed, "bytes"), AuthorizationError);
  await assertRejects(
    () => RuntimeClient.connect({ ...options, actFor: carol, persist: true }),
    ValidationError,
  );
});

Deno.test("the command acts for a principal, and repeats a call with its key", async () => {
  using folder = tempFolder();
  const { did } = await createKeyFile(`${folder.path}/service.key`);
  await using scene = await startScene({
    serviceDids: [did],
    patterns: `${ROOT}tests/cli/counter.ts`,
  });
  const { alice, bob } = scene;
  const backend = { env: { ...alice.env, POSTERN_IDENTITY: `${folder.path}/service.key` } };
  await ok(["piece", "new", "counter", "--id", "root"], alice);
  const add = (n: string) => ["piece", "call", "root", "add", n, "--idempotency-key", "k"];
  assertEquals(await ok([...add("2"), "--act-for", alice.did], backend), "2");
  assertEquals(await ok(add("2"), alice), "2");
  assertStringIncludes(await fails(2, add("3"), alice), "another request");
  assertStringIncludes(await fails(3, [...add("2"), "--act-for", bob.did], backend), "WRITE");
  assertStringIncludes(
    await fails(3, ["get", "root", "--act-for", alice.did], bob),
    "Only a service DID",
  );

  await ok(["acl", "set", carol, "READ", "--act-for", alice.did], backend);
  assertStringIncludes(await ok(["acl", "history"], alice), `(change by ${alice.did} via ${did})`);
  await using client = await RuntimeClient.connect({
    url: scene.server.url,
    identity: await readKeyFile(backend.env.POSTERN_IDENTITY),
  });
  const { hash } = await client.putBlob(scene.space, "some bytes");
  assertStringIncludes(await ok(["export", "--act-for", alice.did], backend), hash);
});
