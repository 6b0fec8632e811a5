// `client.js URL`: prints the milliseconds from `connect` to a first value, and two rates of writes.
import process from "node:process";
import { Identity, RuntimeClient } from "@postern/runtime";

const identity = await Identity.fromSeed(new Uint8Array(32).fill(1));
const start = performance.now();
const client = await RuntimeClient.connect({ url: process.argv[2], identity });
await client.cell(client.principal, "note").get();
const firstValue = performance.now() - start;

const space = await client.createSpace();

/** Acknowledged writes a second, with `inFlight` at a time to as many cells. */
async function rate(inFlight, writes) {
  const began = performance.now();
  await Promise.all(Array.from({ length: inFlight }, async (_, index) => {
    const cell = client.cell(space, `cell${index}`);
    for (let n = 0; n < writes / inFlight; n++) await cell.set({ n });
  }));
  return writes / (performance.now() - began) * 1000;
}

await rate(100, 5_000);
console.log(JSON.stringify([firstValue, await rate(1, 500), await rate(100, 20_000)]));
await client.close();
