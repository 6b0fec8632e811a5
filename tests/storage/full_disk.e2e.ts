// A server on a disk that is really full. `deno task test:disk` mounts a small one, and names it in DISK.
import { assert, assertEquals, assertRejects } from "@std/assert";
import { checkStore, serve } from "../../host/server/mod.ts";
import { Identity, RuntimeClient, StoreError } from "../../mod.ts";
import { denoOk, tempFolder } from "../support/process.ts";

const disk = Deno.env.get("DISK")!;
const MIB = 2 ** 20;

/** Repeats a write until it fails, and returns the results until then. */
async function untilFull<T>(write: (i: number) => Promise<T>): Promise<T[]> {
  const results: T[] = [];
  await assertRejects(async () => {
    while (results.length < 10_000) results.push(await write(results.length));
  }, StoreError);
  return results;
}

for (const what of ["documents", "blobs", "the space"]) {
  Deno.test(`on a full disk an export works, and deleting ${what} makes room`, async () => {
    using home = tempFolder();
    using stack = new DisposableStack();
    const folder = Deno.makeTempDirSync({ dir: disk });
    stack.defer(() => Deno.removeSync(folder, { recursive: true }));
    const store = `${folder}/store.db`;
    const postern = (...args: string[]) => denoOk(["run", "-A", "host/cli/mod.ts", ...args]);
    const identity = await Identity.generate();
    const key = `${home.path}/key`;
    const exporter = (await postern("id", "new", key)).trim();
    await using server = await serve({ port: 0, store, log() {} });
    await using client = await RuntimeClient.connect({ url: server.url, identity });
    const space = await client.createSpace({ grants: { [exporter]: "OWNER" } });
    const other = await client.createSpace();
    const blobs = [];
    for (const i of [1, 2, 3]) blobs.push(await client.putBlob(space, `${i}`.repeat(2 * MIB)));
    const set = (id: string, length: number) => client.cell(space, id).set("x".repeat(length));
    const large = await untilFull((i) => set(`large ${i}`, 100_000));
    const small = await untilFull((i) => set(`small ${i}`, 500));
    const write = () => client.putBlob(other, "x".repeat(4 * MIB));
    await assertRejects(write, StoreError);

    const lines = await postern("export", "--url", server.url, "--identity", key, "--space", space);
    assertEquals(JSON.parse(lines.trim().split("\n").at(-1)!).end, {
      documents: large.length + small.length,
      blobs: 3,
    });
    await client.revokeSpaceAccess(space, exporter);
    if (what === "the space") await client.deleteSpace(space);
    else if (what === "blobs") {
      for (const { hash } of blobs) await client.deleteBlob(space, hash);
    } else {for (let i = 0; i < large.length; i++) {
        await client.cell(space, `large ${i}`).delete();
      }}
    // A deleted space's rows go in the background.
    let tries = 0;
    while (!await write().catch(() => false)) assert(++tries < 1_000);
    assertEquals((await checkStore(store)).problems, []);
  });
}
