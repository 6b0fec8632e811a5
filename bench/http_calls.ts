// `deno run -A bench/http_calls.ts` times one served handler over the socket and over HTTP, beside a
// plain write over HTTP. It takes the ways in turns, and prints each one's median rate and the
// server's peak memory.
import { identityToken } from "../host/gate/mod.ts";
import { Identity, RuntimeClient } from "../mod.ts";
import { serverProcess, tempFolder } from "../tests/support/process.ts";
import type { Counter } from "./support/patterns.ts";
import { drive } from "./support/served_writes.ts";

const [WARM_UP, ROUNDS] = [5, 11];

using folder = tempFolder();
await using server = await serverProcess([
  ...["--port", "0", "--store", `${folder.path}/bench.db`],
  ...["--patterns", import.meta.resolve("./support/patterns.ts")],
]);
const { url } = server;
const identity = await Identity.generate();
await using client = await RuntimeClient.connect({ url, identity });
const piece = await client.createPiece<typeof Counter>(await client.createSpace(), "counter");
const token = await identityToken(identity)({ url, refresh: false, signal: AbortSignal.any([]) });

async function send(method: string, path: string, value?: number, headers = {}): Promise<void> {
  const response = await fetch(`${url}/api/spaces/${piece.space}/${path}`, {
    method,
    headers: { authorization: `Bearer ${token}`, ...headers },
    body: JSON.stringify(value),
  });
  const answer = await response.text();
  if (!response.ok) throw new Error(answer);
}

const ways: Record<string, (n: number) => Promise<unknown>> = {
  "a call over the socket": piece.handlers.set,
  "a call over HTTP": (n) => send("POST", `pieces/${piece.id}/handlers/set`, n),
  "a call over HTTP, with a key": (n) =>
    send("POST", `pieces/${piece.id}/handlers/set`, n, { "idempotency-key": crypto.randomUUID() }),
  "a plain write over HTTP": (n) => send("PUT", "documents/plain", n),
  "an output over HTTP": () => send("GET", `pieces/${piece.id}/outputs/own`),
};

for (const load of [{ total: 100, inFlight: 1 }, { total: 500, inFlight: 100 }]) {
  const rates = new Map(Object.keys(ways).map((name) => [name, [] as number[]]));
  for (let round = -WARM_UP; round < ROUNDS; round++) {
    for (const [name, samples] of rates) {
      const start = performance.now();
      await drive(ways[name], load);
      if (round >= 0) samples.push(1_000 * load.total / (performance.now() - start));
    }
  }
  for (const [name, samples] of rates) {
    const median = samples.toSorted((a, b) => a - b)[ROUNDS >> 1];
    console.log(`${load.inFlight} in flight, ${name}: ${Math.round(median)}/s`);
  }
}
const [, peak] = Deno.readTextFileSync(`/proc/${server.pid}/status`).match(/VmHWM:\s*(\d+)/)!;
console.log(`The server's peak memory: ${Math.round(Number(peak) / 1024)} MB`);
