import { assert, assertEquals } from "@std/assert";
import { Identity, RuntimeClient } from "../../mod.ts";
import { seededRandom } from "../support/manual_clock.ts";
import { serverProcess, tempFolder } from "../support/process.ts";

const ROUNDS = Number(Deno.env.get("KILL_ROUNDS") ?? 3);
const WRITERS = 24;

Deno.test(`${ROUNDS} times kill -9 under load loses no acknowledged write and doubles none`, async () => {
  using folder = tempFolder();
  const store = ["--store", `${folder.path}/store.db`];
  let server = await serverProcess(["--port", "0", ...store]);
  await using _ = { [Symbol.asyncDispose]: async () => void await server.stop() };
  const identity = await Identity.generate();
  const connect = () =>
    RuntimeClient.connect({ url: server.url, identity, backoff: { initial: 0, max: 20 } });
  await using client = await connect();
  const spaces = [await client.createSpace(), await client.createSpace()];

  // A lost write is never sent again once it was acknowledged, so it would leave its count short.
  const acknowledged = Array<number>(WRITERS).fill(0);
  const padding = "x".repeat(4000);
  let [writing, untilKill, due] = [true, 0, () => {}];
  const writers = acknowledged.map(async (_, i) => {
    while (writing) {
      await client.transact(spaces[i % 2], (tx) => {
        tx.cell(`count ${i}`).increment();
        tx.cell("total").increment();
        tx.cell(`padding ${i}`).set(padding);
      });
      acknowledged[i]++;
      if (--untilKill === 0) due();
    }
  });
  const random = seededRandom(9);
  for (let round = 0; round < ROUNDS; round++) {
    untilKill = 1 + Math.floor(random() * 3000);
    await new Promise<void>((resolve) => due = resolve);
    // The other writers' commits are on their way, and the signal lands at some point in them.
    await Deno.stat(folder.path);
    await server.stop("SIGKILL");
    server = await serverProcess(["--port", server.port, ...store]);
  }
  writing = false;
  await Promise.all(writers);

  await using reader = await connect();
  const read = (i: number, id: string) => reader.cell<number>(spaces[i % 2], id).get();
  assertEquals(await Promise.all(acknowledged.map((_, i) => read(i, `count ${i}`))), acknowledged);
  const total = acknowledged.reduce((sum, count) => sum + count);
  assertEquals((await read(0, "total"))! + (await read(1, "total"))!, total);
  assert(total > ROUNDS);
  if (ROUNDS > 3) console.log(`${total} writes were acknowledged`);
});
