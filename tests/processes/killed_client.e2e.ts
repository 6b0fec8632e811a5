import { assert, assertEquals } from "@std/assert";
import { connect, createServer } from "node:net";
import type { AddressInfo } from "node:net";
import { setTimeout as delay } from "node:timers/promises";
import { firstState } from "../../host/live/live.ts";
import { serve } from "../../host/server/mod.ts";
import { keyOf } from "../../host/testing/keys.ts";
import { RuntimeClient } from "../../mod.ts";
import { ROOT, tempFolder } from "../support/process.ts";

const KILLS = Number(Deno.env.get("KILLS") ?? 24);

/** Stands between the clients and the server. A slow answer leaves a write both applied and in the outbox. */
async function startNetwork() {
  const network = { mode: "up" as "up" | "slow" | "down", target: 0 };
  const proxy = createServer((near) => {
    const { mode, target } = network;
    if (mode === "down") return near.destroy();
    const far = connect({ port: target, host: "127.0.0.1", noDelay: true });
    near.pipe(far);
    far.on("data", (data) => setTimeout(() => near.write(data), mode === "slow" ? 40 : 0));
    near.on("error", () => {}).on("close", () => far.destroy());
    far.on("error", () => {}).on("close", () => near.destroy());
  });
  await new Promise<void>((resolve) => proxy.listen(0, "127.0.0.1", resolve));
  const host = `127.0.0.1:${(proxy.address() as AddressInfo).port}`;
  return Object.assign(network, { host, [Symbol.dispose]: () => void proxy.close() });
}

/** Kills a client at a random moment, perhaps while it starts. Returns the entries that it had persisted. */
async function runAndKill(args: string[]): Promise<string[]> {
  const child = new Deno.Command(Deno.execPath(), {
    cwd: ROOT,
    args: ["run", "-A", "tests/processes/killed_client.ts", ...args],
    stdout: "piped",
  }).spawn();
  const linesFirst = Math.random() < 0.2 ? 1 : 2;
  let [printed, killing]: [string, Promise<void>?] = [""];
  for await (const text of child.stdout.pipeThrough(new TextDecoderStream())) {
    printed += text;
    if (printed.split("\n").length <= linesFirst) continue;
    killing ??= delay(Math.random() * 400).then(() => child.kill("SIGKILL"));
  }
  await killing;
  assertEquals((await child.status).signal, "SIGKILL");
  return printed.split("\n").slice(1, -1);
}

Deno.test(
  `${KILLS} SIGKILLs of clients, two at a time on one file, lose and double no persisted write`,
  {
    sanitizeOps: false,
    sanitizeResources: false,
  },
  async () => {
    using folder = tempFolder();
    using network = await startNetwork();
    await using server = await serve({
      port: 0,
      store: ":memory:",
      log() {},
      hosts: [network.host],
    });
    network.target = server.port;
    const [url, persist] = [`http://${network.host}`, `${folder.path}/app.db`];
    const identity = await keyOf("killed client");
    await using reader = await RuntimeClient.connect({ url, identity });
    const space = await reader.createSpace();
    const log = reader.cell<string[]>(space, "log");
    await log.set([]);

    const persisted: string[][] = [];
    let runs = 0;
    await Promise.all([1, 2].map(async () => {
      while (runs < KILLS) {
        const run = runs++;
        network.mode = (["up", "slow", "down"] as const)[Math.floor(Math.random() * 3)];
        persisted[run] = await runAndKill([url, persist, space, `${run}`]);
      }
    }));

    network.mode = "up";
    await using last = await RuntimeClient.connect({ url, identity, persist });
    await firstState(last.device, ({ otherWrites }) => otherWrites === 0);
    assertEquals([last.device.state.status, last.failedWrites.state], ["ready", []]);
    const stored = (await log.get({ fresh: true }))!;
    persisted.forEach((entries, run) => {
      // One more may have been on its way.
      const ofRun = stored.filter((entry) => entry.startsWith(`${run} `));
      const next = `${run} ${entries.length}`;
      assertEquals(ofRun, ofRun.length > entries.length ? [...entries, next] : entries);
    });
    assert(stored.length > KILLS, `Only ${stored.length} writes were made`);
    console.log(`${persisted.flat().length} persisted writes, ${stored.length} stored`);
  },
);
