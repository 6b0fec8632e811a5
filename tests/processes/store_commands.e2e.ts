import {
  assert,
  assertEquals,
  assertMatch,
  assertRejects,
  assertStringIncludes,
} from "@std/assert";
import { deadline } from "@std/async";
import { once } from "node:events";
import { DatabaseSync } from "node:sqlite";
import { backupStore, checkStore, serve } from "../../host/server/mod.ts";
import { AuthorizationError, Identity, PosternError, RuntimeClient } from "../../mod.ts";
import { PiecesController } from "../../worker.ts";
import { serverProcess, tempFolder } from "../support/process.ts";
import { fails, ok, run } from "../cli/command.ts";

/** Adds one to two documents in each commit until it is stopped, or has done so 20,000 times. */
function startLoad(client: RuntimeClient, space: string) {
  const load = { acknowledged: 0, stopped: false };
  const ended = Promise.all(Array.from({ length: 4 }, async () => {
    for (let i = 0; i < 5_000 && !load.stopped; i++) {
      await client.transact(space, (tx) => {
        for (const id of ["left", "right"]) tx.cell<number>(id).increment();
      });
      load.acknowledged++;
    }
  }));
  return Object.assign(load, { stop: () => (load.stopped = true, ended) });
}

Deno.test("a backup made under load is restored beneath clients that stay connected", async () => {
  using folder = tempFolder();
  const [store, backup] = [["--store", `${folder.path}/store.db`], `${folder.path}/backup.db`];
  await using first = await serverProcess(["--port", "0", ...store]);
  const connect = async () =>
    RuntimeClient.connect({
      url: first.url,
      identity: await Identity.generate(),
      backoff: { initial: 20, max: 50 },
    });
  await using alice = await connect();
  await using bob = await connect();
  const space = await alice.createSpace({ grants: { [bob.principal]: "READ" } });
  const [left, right] = ["left", "right"].map((id) => alice.cell<number>(space, id));
  const bobs = bob.cell<number>(space, "left");
  for (const cell of [left, right, bobs]) cell.subscribe(() => {});
  await Promise.all([left.set(0), right.set(0)]);
  assertEquals(await bobs.get({ fresh: true }), 0);

  const load = startLoad(alice, space);
  await alice.synced();
  const before = load.acknowledged;
  await ok(["backup", backup, ...store]);
  await load.stop();
  assert(load.acknowledged > before);
  await alice.revokeSpaceAccess(space, bob.principal);
  await alice.cell(space, "later").set("after the backup");
  assertStringIncludes(await fails(1, ["backup", backup, ...store]), "exists already");
  assertStringIncludes(await fails(1, ["restore", backup, ...store]), "server is using it");

  await first.stop("SIGKILL");
  const unanswered = left.increment(1e6).then(() => undefined, (error) => error);
  const reset = once(alice, "spacereset");
  assertEquals(JSON.parse(await ok(["restore", backup, ...store, "--json"])).lists, "carried");
  await using _second = await serverProcess(["--port", first.port, ...store]);

  assertEquals((await deadline(reset, 60_000))[0].space, space);
  const error = await unanswered;
  assert(error instanceof PosternError);
  assertEquals([error.input?.kind, (error.input as { value: unknown }).value], ["increment", 1e6]);
  const restored = (await left.get({ fresh: true }))!;
  assert(before <= restored && restored <= load.acknowledged, `${restored}`);
  assertEquals(await right.get(), restored);
  assertEquals(await alice.cell(space, "later").get(), undefined);
  assertEquals(await bob.retrySpaceAccess(space), "refused");
  assertMatch(await ok(["check", ...store]), /^Spaces: 1, documents: 3, blobs: 0\nNo problems$/);
});

/** Runs `job` on the home space of `identity`, with a server on `store` for just that long. */
async function visit<T>(
  store: string,
  identity: Identity,
  job: (home: PiecesController) => Promise<T>,
) {
  await using server = await serve({ port: 0, store, log() {} });
  using home = await PiecesController.initialize({
    url: server.url,
    identity,
    space: identity.did,
  });
  return await job(home);
}

Deno.test("with no old store, a restore admits nobody until it is confirmed", async () => {
  using folder = tempFolder();
  const identity = await Identity.generate();
  const [old, store] = ["old.db", "postern.db"].map((name) => `${folder.path}/${name}`);
  const here = { cwd: folder.path };
  await visit(old, identity, (home) => home.write("note", "kept"));
  await ok(["backup", "backup.db"], { ...here, env: { POSTERN_STORE: old } });
  assertStringIncludes(await ok(["restore", "backup.db"], here), "only service DIDs");
  const read = () => visit(store, identity, (home) => home.read("note"));
  await assertRejects(read, AuthorizationError);
  await fails(2, ["restore"], here);
  assertEquals(await ok(["restore", "--confirm", "--json"], here), '{"confirmed":true}');
  assertEquals(await read(), "kept");
});

Deno.test("check names what is damaged, and exits with 1", async () => {
  using folder = tempFolder();
  const store = `${folder.path}/store.db`;
  await visit(store, await Identity.generate(), (home) => home.write("note", "kept"));
  {
    using db = new DatabaseSync(store);
    db.exec(`UPDATE documents SET value = '{' WHERE key = '":note"'`);
  }
  const { code, stdout } = await run(["check", store]);
  assertEquals(code, 1);
  assertMatch(stdout, /Document ":note" of did:\S+ can't be read as JSON/);
});

Deno.test("check tells of a bad page wherever it is, in plain lines", async () => {
  using folder = tempFolder();
  const [store, backup] = ["store.db", "backup.db"].map((name) => `${folder.path}/${name}`);
  await visit(store, await Identity.generate(), (home) => home.write("note", "x".repeat(10_000)));
  await backupStore(store, backup);
  {
    // Damage to a free page would be harmless.
    using db = new DatabaseSync(backup);
    db.exec("VACUUM");
  }
  assertEquals((await checkStore(backup)).problems, []);
  const sound = Deno.readFileSync(backup);
  const PAGE = 4096;
  for (let at = PAGE; at < sound.length; at += PAGE) {
    Deno.writeFileSync(backup, sound.slice().fill(7, at, at + PAGE));
    // Without its schema a store does not open, and the error is the report.
    const { problems } = await checkStore(backup).catch(({ message }) => {
      assertStringIncludes(message, "malformed");
      return { problems: [message] };
    });
    assert(problems.length > 0, `page ${at / PAGE}`);
    for (const problem of problems) assert(!/\n|\*\*\*|undefined/.test(problem), problem);
  }
});

Deno.test("a backup takes no name that is in use, or that SQLite would remove", async () => {
  using folder = tempFolder();
  const here = { cwd: folder.path };
  const [store, taken] = ["postern.db", "taken.db"].map((name) => `${folder.path}/${name}`);
  await visit(store, await Identity.generate(), (home) => home.write("note", "kept"));
  Deno.symlinkSync("nowhere", `${folder.path}/link.db`);
  assertStringIncludes(await fails(1, ["backup", "link.db"], here), "exists already");
  assertStringIncludes(await fails(1, ["backup", "postern.db-journal"], here), "store's own files");
  assertStringIncludes(await fails(1, ["backup", "no/b.db"], here), 'there is no folder "no"');
  assertStringIncludes(await fails(1, ["backup", ""], here), "needs a name");

  const late = backupStore(store, taken);
  Deno.writeTextFileSync(taken, "first");
  await assertRejects(() => late, PosternError, "exists already");
  assertEquals(Deno.readTextFileSync(taken), "first");
  assertEquals(
    [...Deno.readDirSync(folder.path)].filter(({ name }) => /unfinished/.test(name)),
    [],
  );
});

Deno.test("a restore needs a file to go to", async () => {
  assertStringIncludes(await fails(2, ["restore", "b.db", "--store", ":memory:"]), "be a file");
});
