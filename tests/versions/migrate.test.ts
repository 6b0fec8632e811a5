import { assert, assertEquals, assertRejects } from "@std/assert";
import * as z from "zod";
import { callServer } from "../../host/client/requests.ts";
import { coreOf } from "../../host/core/core.ts";
import { migrate, type MigrateOptions } from "../../host/migrate/mod.ts";
import { serve } from "../../host/server/mod.ts";
import { openLocalClient } from "../../host/controller/local_client.ts";
import { startTest } from "../../host/testing/mod.ts";
import { Identity, type RuntimeClient, ValidationError } from "../../mod.ts";
import type { Limits } from "../../protocol/errors/limits.ts";
import { versioned } from "../../protocol/schema/versioned.ts";
import { serverCall } from "../../protocol/wire/server_calls.ts";
import { openStorage } from "../../worker/open_storage.ts";
import { editUntilOutdated } from "./hot_item.ts";

/** Migrating twice would show, as would an edit that was lost. */
const priced = (onMigrate: (old: { n: number }) => object | void = () => {}) =>
  versioned({
    version: 2,
    schema: z.object({ n: z.number(), pad: z.string().optional() }),
    migrate: { 2: (old: { n: number }) => ({ ...old, n: old.n * 100, ...onMigrate(old) }) },
  });
const collections = { prices: priced() };

const idOf = (i: number) => `i${String(i).padStart(4, "0")}`;
const fill = (client: RuntimeClient, space: string, values: readonly unknown[]) =>
  client.transact(
    space,
    (tx) => values.forEach((value, i) => tx.item("prices", idOf(i)).set(value)),
  );
const ones = (length: number) => Array.from({ length }, () => ({ n: 1 }));
const stored = (client: RuntimeClient, space: string, i: number) =>
  client.cell(space, `item:prices/${idOf(i)}`).get({ fresh: true });
const at2 = (n: number) => ({ n, $schemaVersion: 2 });

Deno.test("migrate stores items and documents once, and a dry run stores nothing", async () => {
  await using test = await startTest();
  const { space, participants: { user } } = test;
  await fill(user, space, ones(300));
  await user.cell(space, "fee").set({ n: 2 });
  await user.cell(space, "own", { scope: "user" }).set({ n: 3 });
  const documents = {
    fee: priced(),
    absent: priced(),
    own: { schema: priced(), scope: "user" },
  } as const;
  const options = { collections, documents, spaces: [space] };
  const report = { spaces: 1, migrated: 302, left: 0, problems: [] };

  assertEquals(await migrate(user, { ...options, dryRun: true }), report);
  assertEquals(await stored(user, space, 299), { n: 1 });
  const progress: number[] = [];
  const onProgress = ({ migrated }: { migrated: number }) => progress.push(migrated);
  assertEquals(await migrate(user, { ...options, onProgress }), report);
  assert(progress.some((count) => count > 2 && count < 302));
  assertEquals(await migrate(user, options), { ...report, migrated: 0 });
  assertEquals(await stored(user, space, 299), at2(100));
  assertEquals(await user.cell(space, "fee").get(), at2(200));
  assertEquals(await user.cell(space, "own", { scope: "user" }).get(), at2(300));
  assertEquals(await user.cell(space, "absent").get(), undefined);
});

Deno.test("migrate reports and leaves what throws, does not fit or is newer", async () => {
  await using test = await startTest();
  const { space, participants: { user } } = test;
  const values = [{ n: 13 }, { n: 1, pad: 5 }, { n: 1, $schemaVersion: 3 }, "text", { n: 1 }];
  await fill(user, space, values);
  const prices = priced(({ n }) => {
    if (n === 13) throw new Error("unlucky");
  });
  const { migrated, problems } = await migrate(user, { collections: { prices } });
  assertEquals(migrated, 1);
  assertEquals(
    problems.map(({ message: _, ...problem }) => problem),
    ["migration", "schema", "outdated", "migration"]
      .map((code, i) => ({ space, collection: "prices", id: idOf(i), code })),
  );
  for (let i = 0; i < 4; i++) assertEquals(await stored(user, space, i), values[i]);
});

Deno.test("migrate loses no edit to a hot item, and brings back no deleted one", async () => {
  await using test = await startTest({ participants: { owner: "OWNER", writer: "WRITE" } });
  const { space, participants: { owner, writer } } = test;
  await fill(owner, space, ones(3));
  const items = writer.collection<{ n: number }>(space, "prices");
  await owner.cell(space, `item:prices/${idOf(0)}`).set({ n: 0, pad: "" });
  const editing = editUntilOutdated(items.cell(idOf(0)));
  let runs = 0;
  const prices = priced((old) =>
    void ("pad" in old && runs++ === 0 && items.cell(idOf(1)).delete())
  );
  assertEquals((await migrate(owner, { collections: { prices } })).left, 0);
  assert(runs > 1, "the migration met no conflict");
  assertEquals(await stored(owner, space, 0), { ...at2(100 * await editing), pad: "" });
  assertEquals(await stored(owner, space, 1), undefined);
  assertEquals(await stored(owner, space, 2), at2(100));
});

Deno.test("migrate covers the spaces that the caller can write, and passes a denied one", async () => {
  await using test = await startTest({ participants: { alice: "OWNER", bob: "READ" } });
  const { space, participants: { alice, bob } } = test;
  const shared = await alice.createSpace({ grants: { [bob.principal]: "WRITE" } });
  const deleted = await alice.createSpace();
  for (const did of [space, shared, deleted]) await fill(alice, did, ones(1));
  await alice.deleteSpace(deleted);

  const listed = await migrate(bob, { collections, dryRun: true });
  assertEquals([listed.migrated, listed.left], [1, 0]);
  const named = await migrate(bob, { collections, spaces: [space, deleted, shared] });
  assertEquals(named.migrated, 1);
  assertEquals(named.problems.map(({ space }) => space).sort(), [space, deleted].sort());
  assertEquals(await stored(alice, space, 0), { n: 1 });
});

Deno.test("an aborted migration resumes, also across a lost link", async () => {
  await using test = await startTest();
  const { space, participants: { user } } = test;
  await fill(user, space, ones(600));
  const stop = new AbortController();
  const onProgress = ({ migrated }: { migrated: number }) => migrated > 0 && stop.abort("stop");
  const options = { collections, spaces: [space] };
  assertEquals(
    await migrate(user, { ...options, signal: stop.signal, onProgress }).catch((e) => e),
    "stop",
  );
  let blip: Promise<void> | undefined;
  const { migrated, left } = await migrate(user, {
    ...options,
    onProgress: () => blip ??= user.cutLink().then(user.restoreLink),
  });
  await blip;
  assert(migrated > 0 && migrated < 600 && left === 0);
  assertEquals((await migrate(user, options)).migrated, 0);
  for (const i of [0, 300, 599]) assertEquals(await stored(user, space, i), at2(100));
});

async function serviceAndUser(limits?: Partial<Limits>) {
  const stack = new AsyncDisposableStack();
  const keys = [await Identity.generate(), await Identity.generate()];
  const { url } = stack.use(
    await serve({ port: 0, store: ":memory:", serviceDids: [keys[0].did], limits, log() {} }),
  );
  const [service, user] = await Promise.all(
    keys.map(async (identity) => stack.use(await openLocalClient({ url, identity })).client),
  );
  return { url, service, user, [Symbol.asyncDispose]: () => stack.disposeAsync() };
}

Deno.test("a service DID migrates roots, descendants and homes, and skips what is deleted", async () => {
  await using world = await serviceAndUser();
  const { service, user } = world;
  const root = await user.createSpace();
  const [child, gone] = [
    await user.createSpace({ parent: root }),
    await user.createSpace({ parent: root }),
  ];
  for (const space of [root, child, gone, user.principal]) await fill(user, space, ones(2));
  await user.deleteSpace(gone);
  const { migrated, problems } = await migrate(service, { collections });
  assertEquals([migrated, problems], [6, []]);
  assertEquals(await stored(user, child, 1), at2(100));
});

Deno.test("only the serving runtime can list unmigrated items as another principal", async () => {
  await using world = await serviceAndUser();
  const { url, user } = world;
  const identity = await Identity.generate();
  const space = await user.createSpace({ grants: { [identity.did]: "WRITE" } });
  await user.collection(space, "prices", { scope: "user" }).cell("secret").set({ n: 1 });
  const args = { collection: "user:item:prices/", version: 2, limit: 1 };
  const own = await callServer(coreOf(user), { space, kind: "unmigrated", args });
  assertEquals(own.items.length, 1);
  const other = openStorage({ url, identity });
  try {
    const call = serverCall("unmigrated", args);
    assertEquals(await other.callServer(space, call, user.principal), { items: [] });
  } finally {
    other.client.close();
  }
});

Deno.test("items that grow share no commit past a limit, and one that is too large is left", async () => {
  await using world = await serviceAndUser({ frameSize: 65_536, documentBytes: 30_000 });
  const { user } = world;
  const space = await user.createSpace();
  await fill(user, space, Array.from({ length: 12 }, (_, n) => ({ n })));
  const prices = priced(({ n }) => ({ pad: "x".repeat(n === 5 ? 40_000 : 20_000) }));
  const { migrated, problems } = await migrate(user, { collections: { prices } });
  assertEquals([migrated, problems.map(({ id, code }) => [id, code])], [11, [[
    idOf(5),
    "documentBytes",
  ]]]);
});

Deno.test("migrate names what is wrong with its options", async () => {
  await using test = await startTest();
  const cases: [object, string][] = [
    [{}, "nothing to migrate"],
    [
      { collections: { prices: z.object({}) } },
      '"prices" in collections needs a schema from versioned()',
    ],
    [{ documents: { fee: { schema: priced(), scope: "session" } } }, 'The scope of "fee"'],
    [{ collections, spaces: test.space }, "spaces must be an array"],
    [{ collections, dryRun: "no" }, "dryRun must be a boolean"],
  ];
  for (const [options, message] of cases) {
    const call = () => migrate(test.participants.user, options as MigrateOptions);
    await assertRejects(call, ValidationError, message);
  }
});
