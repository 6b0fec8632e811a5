import { assertEquals, assertRejects } from "@std/assert";
import { DatabaseSync } from "node:sqlite";
import { ConnectionError, Identity, RuntimeClient } from "../../mod.ts";
import { serverProcess, tempFolder } from "../support/process.ts";

const MIB = 2 ** 20;

function countChunks(file: string): number {
  const db = new DatabaseSync(file);
  const { n } = db.prepare("SELECT count(*) AS n FROM chunks").get()!;
  db.close();
  return n as number;
}

Deno.test("kill -9 keeps acknowledged blobs and deletes, and no part of an upload", async () => {
  using folder = tempFolder();
  const file = `${folder.path}/store.db`;
  await using first = await serverProcess(["--port", "0", "--store", file]);
  await using client = await RuntimeClient.connect({
    url: first.url,
    identity: await Identity.generate(),
    backoff: { initial: 0, max: 20 },
  });
  const space = await client.createSpace();
  const deleted = await client.putBlob(space, "deleted");

  // More than the sockets can hold, so by its end the server has stored some of it.
  const sent = Promise.withResolvers<void>();
  let parts = 32;
  const endless = new ReadableStream<Uint8Array<ArrayBuffer>>({
    pull: (controller) => parts-- > 0 ? controller.enqueue(new Uint8Array(MIB)) : sent.resolve(),
  });
  const cutShort = assertRejects(() => client.putBlob(space, endless), ConnectionError);
  await sent.promise;
  const content = Uint8Array.from({ length: 2.5 * MIB }, (_, i) => i % 251);
  const kept = await client.putBlob(space, content);
  await client.deleteBlob(space, deleted.hash);
  await first.stop("SIGKILL");
  await cutShort;
  assertEquals(countChunks(file) > 3, true);

  await using second = await serverProcess(["--port", first.port, "--store", file]);
  const read = await (await client.getBlob(space, kept.hash))!.bytes();
  assertEquals([read.length, read.every((byte, i) => byte === content[i])], [content.length, true]);
  assertEquals(await client.getBlob(space, deleted.hash), undefined);
  await second.stop("SIGTERM");
  assertEquals(countChunks(file), 3);
});
