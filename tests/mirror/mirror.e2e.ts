// `examples/mirror/` under Node, against real servers. It needs npm and PostgreSQL.
import { assert, assertEquals, assertMatch, assertStringIncludes } from "@std/assert";
import { dirname } from "node:path";
import { backupStore, restoreStore } from "../../host/server/mod.ts";
import { type DID, RuntimeClient } from "../../mod.ts";
import { startCluster } from "../../scripts/cluster.ts";
import { startPostgres } from "../../scripts/postgres.ts";
import { ownerOf } from "../postgres/support.ts";
import { assertPrints } from "../support/manual.ts";
import { ROOT, serverProcess, tempFolder } from "../support/process.ts";
import { app, identity, Job, node, soon } from "./job.ts";
import { TreeLoad } from "./tree_load.ts";

/** A client with the job's key, which does not wait for its writes when it closes. */
async function join(url: string) {
  const client = await RuntimeClient.connect({ url, identity });
  const close = () => client.close({ signal: AbortSignal.abort() }).catch(() => {});
  return { client, [Symbol.asyncDispose]: close };
}

/** A server on a SQLite file, which can be killed and started again on its port. */
async function sqliteServer() {
  const folder = tempFolder();
  const store = `${folder.path}/store.db`;
  let server = await serverProcess(["--port", "0", "--store", store]);
  return {
    store,
    url: server.url,
    async restart(meanwhile?: () => Promise<unknown>) {
      await server.stop("SIGKILL");
      await meanwhile?.();
      server = await serverProcess(["--port", server.port, "--store", store]);
    },
    [Symbol.asyncDispose]: () => server[Symbol.asyncDispose]().finally(folder[Symbol.dispose]),
  };
}

/** Kills the job, a server and both under load, and then compares the index with the tree. */
async function assertMirrorsThrough(url: string, killServer: (root: DID) => Promise<void>) {
  await using owner = await join(url);
  const root = await owner.client.createSpace();
  await using load = new TreeLoad(owner.client, root);
  await load.progress();
  await using job = new Job(url, root);
  let marks = 0;
  const catchesUp = async () => {
    await soon(load.write(root, { id: `mark ${++marks}` }, `mark ${marks}`));
    await job.has(`mark ${marks}`);
  };
  for (const victims of [["job"], ["server"], ["job", "server"], ["job"], ["server"]]) {
    await catchesUp();
    await load.progress(50);
    if (victims.includes("job")) await job.kill();
    if (victims.includes("server")) await killServer(root);
    await load.progress();
    if (victims.includes("job")) job.start();
  }
  await load.stop();
  await catchesUp();
  await job.kill();
  await using reader = await join(url);
  const tree = await soon(load.readTree(reader.client));
  assert(tree.size > 500, `The tree has ${tree.size} documents`);
  assertEquals(job.read(), tree);
  // It never had to start again, which would hide a change that it had missed.
  assertEquals(job.complaints, "");
}

Deno.test("the index equals the tree after SIGKILLs of the job and of a SQLite server", async () => {
  await using server = await sqliteServer();
  await assertMirrorsThrough(server.url, () => server.restart());
});

Deno.test("the index equals the tree after SIGKILLs of the job and of a cluster's owner", async () => {
  await using postgres = await startPostgres();
  const store = await postgres.newDatabase();
  const serveArgs = ["--timing", "ownership=2000"];
  await using cluster = await startCluster(store, { servers: 2, routers: 1, serveArgs });
  await assertMirrorsThrough(cluster.routers[0].url, async (root) => {
    const owner = await ownerOf(store, root);
    await cluster.servers.findLast(({ url }) => url === owner)!.stop("SIGKILL");
    await soon(cluster.spread(1));
    await cluster.addServer();
    await soon(cluster.spread(2));
  });
});

Deno.test("after a restore the job starts again, and drops what the store has lost", async () => {
  await using server = await sqliteServer();
  await using owner = await join(server.url);
  const root = await owner.client.createSpace();
  const set = (id: string, text: string) => soon(owner.client.cell(root, id).set(text));
  await Promise.all([set("kept", "same"), set("edited", "Monday")]);
  await backupStore(server.store, `${server.store}.monday`);
  await Promise.all([set("edited", "Tuesday"), set("lost", "new")]);
  await using job = new Job(server.url, root);
  await job.has("new");
  await server.restart(() => restoreStore(`${server.store}.monday`, server.store));
  await job.has("Monday");
  assertEquals([...job.read().values()].sort(), ["Monday", "same"]);
  await job.kill();
  assertStringIncludes(job.complaints, "start again");
});

Deno.test("the job", async (test) => {
  await using server = await sqliteServer();
  await using owner = await join(server.url);
  const root = await owner.client.createSpace();
  const texts = {
    plain: "Café au lait",
    "o\0dd": 'Do NOT say "hi" near title:x, a-b',
    other: "hint",
  };
  for (const [id, text] of Object.entries(texts)) {
    await owner.client.cell(root, id).set([{ text }, 7]);
  }
  await owner.client.cell(root, "mine", { scope: "user" }).set("private");
  await owner.client.cell(root, "last").set("last");
  await using job = new Job(server.url, root);
  await job.has("last");

  await test.step("finds words, and reads none as syntax", async () => {
    const expected = {
      "LAIT cafe": ["plain"],
      "private": [],
      "lait OR hint": [],
      "say NOT hi": ["o\0dd"],
      "hi*": ["o\0dd"],
      'say "hi': ["o\0dd"],
      "title:x -a": ["o\0dd"],
      "NEAR(say": [],
      "lait - ^": ["plain"],
      '"': [],
    };
    for (const [words, ids] of Object.entries(expected)) {
      assertEquals((await job.search(words)).map(({ id }) => id), ids, words);
    }
  });

  await test.step("refuses the index of another space, and leaves it whole", async () => {
    await using other = new Job(server.url, identity.did, job.file);
    assertEquals([await other.ended(), job.read().size], [1, 4]);
    assertMatch(other.complaints, /mirrors did:key:.*, not did:key:/);
  });

  await test.step("empties the index and fails when the tree is deleted", async () => {
    const [code] = await Promise.all([job.ended(), owner.client.deleteSpace(root)]);
    assertEquals([code, job.read().size], [1, 0]);
    assertStringIncludes(job.complaints, "AuthorizationError");
  });

  await test.step("does what its README says", () =>
    assertPrints(`${ROOT}examples/mirror/README.md`, {
      cwd: app.path,
      env: { POSTERN_URL: server.url, PATH: `${dirname(node)}:${Deno.env.get("PATH")}` },
    }));
});
