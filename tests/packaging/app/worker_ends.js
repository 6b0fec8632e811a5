// `worker_ends.js URL`: however a worker ends, the calls that wait and those that follow reject.
import assert from "node:assert/strict";
import process from "node:process";
import { Worker } from "node:worker_threads";
import { Identity, RuntimeClient } from "@postern/runtime";

const identity = await Identity.generate();
const entry = new URL("./worker.js", import.meta.url);
/** With no server, a read waits. */
const NO_SERVER = "ws://127.0.0.1:1";
/** The heartbeat would give the code "silent". */
const ENDS = [
  ["terminated", (worker) => worker.terminate()],
  ["terminated", (worker) => worker.postMessage({ end: "exit" })],
  ["crashed", (worker) => worker.postMessage({ end: "throw" })],
];

// Bun has both kinds.
for (const Kind of new Set([Worker, globalThis.Worker ?? Worker])) {
  const client = await RuntimeClient.connect({
    url: process.argv[2],
    identity,
    worker: new Kind(entry),
  });
  const { handlers } = await client.createPiece(await client.createSpace(), "counter");
  assert.equal(await handlers.add(2), 2);
  await client.close();

  for (const [code, end] of ENDS) {
    const worker = new Kind(entry);
    const client = await RuntimeClient.connect({ url: NO_SERVER, identity, worker });
    const waiting = [client.cell(identity.did, "note").get(), client.createSpace()];
    end(worker);
    const error = { name: "WorkerError", code };
    await Promise.all(waiting.map((call) => assert.rejects(call, error)));
    await assert.rejects(client.retrySpaceAccess(identity.did), error);
  }

  const worker = new Kind(new URL("./missing.js", import.meta.url));
  await assert.rejects(RuntimeClient.connect({ url: NO_SERVER, identity, worker }), {
    code: "crashed",
  });
}
console.log("done");
