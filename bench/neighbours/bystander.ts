import { setTimeout as pause } from "node:timers/promises";
import { Identity, RuntimeClient } from "../../mod.ts";
import { filledSpace, task } from "./load.ts";

/** Milliseconds between two probes of one kind. */
const INTERVAL = 20;
const WARM_UP_PROBES = 30;

export const KINDS = ["write", "query", "blob"] as const;
export type Kind = typeof KINDS[number];

export interface Measurement {
  /** Each probe's milliseconds, counted from when it was due. */
  readonly latencies: Record<Kind, number[]>;
  /** The most milliseconds of CPU that the server's main thread used while one probe waited. */
  serverCpu: number;
  readonly failures: string[];
}

/** Another tenant, who has a small space of their own. */
export class Bystander implements AsyncDisposable {
  readonly #probes: Record<Kind, () => Promise<unknown>>;
  readonly #client: RuntimeClient;

  private constructor(probes: Record<Kind, () => Promise<unknown>>, client: RuntimeClient) {
    this.#probes = probes;
    this.#client = client;
  }

  static async connect(url: string): Promise<Bystander> {
    const client = await RuntimeClient.connect({ url, identity: await Identity.generate() });
    const space = await filledSpace(client, 50, task);
    const { hash } = await client.putBlob(space, new Uint8Array(4_096));
    // A blob's read waits for its space's writes, and a write would also change the open queries.
    const counter = client.cell(await client.createSpace(), "counter");
    let asked = 0;
    const probes = {
      write: () => counter.increment(),
      // Each differs from the last, so that no open query answers it.
      query: () =>
        client.collection(space, "items").query({ where: { rank: { gt: -++asked } }, limit: 5 })
          .get(),
      blob: async () => await (await client.getBlob(space, hash))!.arrayBuffer(),
    };
    for (let i = 0; i < WARM_UP_PROBES; i++) for (const kind of KINDS) await probes[kind]();
    return new Bystander(probes, client);
  }

  /**
   * Probes at a fixed rate, whether or not earlier probes are answered, until `until` resolves. Then it
   * waits for the answers, unless `abandon` resolves.
   */
  async measure(
    { until, abandon, cpu }: { until: Promise<unknown>; abandon: Promise<unknown>; cpu(): number },
  ): Promise<Measurement> {
    const measurement: Measurement = {
      latencies: { write: [], query: [], blob: [] },
      serverCpu: 0,
      failures: [],
    };
    const probe = async (kind: Kind, due: number) => {
      const cpuBefore = cpu();
      await Promise.race([this.#probes[kind](), abandon])
        .catch((error) => measurement.failures.push(`${kind}: ${error}`));
      measurement.latencies[kind].push(performance.now() - due);
      measurement.serverCpu = Math.max(measurement.serverCpu, cpu() - cpuBefore);
    };
    let isOver = false;
    until.then(() => isOver = true);
    const probes: Promise<void>[] = [];
    for (let due = performance.now(); !isOver; due += INTERVAL / KINDS.length) {
      while (performance.now() < due) await pause(1);
      probes.push(probe(KINDS[probes.length % KINDS.length], due));
    }
    await Promise.all(probes);
    return measurement;
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.#client.close({ signal: AbortSignal.abort() });
  }
}
