// `server.js`: a server with served patterns and metrics, its backup, and a restore. It must end by itself.
import assert from "node:assert/strict";
import { mkdtempSync } from "node:fs";
import { Identity, RuntimeClient } from "@postern/runtime";
import { backupStore, checkStore, restoreStore, serve } from "@postern/runtime/server";

const folder = mkdtempSync("server-");
const identity = await Identity.generate();
const logged = [];

async function withServer(store, job) {
  const options = { port: 0, store, patterns: "served.js", metrics: { port: 0 } };
  const server = await serve({
    ...options,
    timing: { handler: 200 },
    log: (entry) => logged.push(entry),
  });
  const client = await RuntimeClient.connect({ url: server.url, identity });
  const result = await job(client, server);
  await client.close();
  await server.close();
  return result;
}

const link = await withServer(`${folder}/a.db`, async (client, server) => {
  const faulty = await client.createPiece(await client.createSpace(), "faulty");
  await assert.rejects(faulty.handlers.spin(), { name: "PatternError" });
  await faulty.handlers.leaveErrors();
  const { handlers, link } = await client.createPiece(client.principal, "counter");
  assert.equal(await handlers.add(2), 2);
  assert.equal((await fetch(`${server.url}/health`)).status, 200);
  const { info } = await (await fetch(`${server.url}/api/openapi.json`)).json();
  assert.match(info.version, /^\d+\./);
  assert.match(await (await fetch(server.metricsUrl)).text(), /^postern_\w+ \d/m);
  await backupStore(`${folder}/a.db`, `${folder}/backup.db`);
  return link;
});
const strays = logged.filter(({ event }) => event === "pattern.failed").map(({ cause }) => cause);
assert.deepEqual(strays.sort(), ["rejected", "thrown"]);

assert.deepEqual((await checkStore(`${folder}/backup.db`)).problems, []);
await restoreStore(`${folder}/backup.db`, `${folder}/b.db`, { confirm: true });
console.log(await withServer(`${folder}/b.db`, (client) => client.piece(link).handlers.add(3)));
