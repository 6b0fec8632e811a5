import { createInterface } from "node:readline";
import { Readable } from "node:stream";
import { setTimeout as pause } from "node:timers/promises";
import { startNode } from "../../scripts/cluster.ts";
import { Bystander, type Measurement } from "./bystander.ts";
import type { Site } from "./load.ts";
import { LOADS } from "./loads.ts";

/** The bystander goes on for this many milliseconds after the load, to catch work that was put off. */
const AFTERMATH = 2_000;

export interface Trial {
  /** "result", "LimitError (code)", "crash", "timeout" or another error. */
  readonly ending: string;
  readonly seconds: number;
  /** Missing if the load did not get as far as its start. */
  readonly measurement?: Measurement;
}

/** Runs one load against a new server. `patience` bounds its preparation and its run, in milliseconds. */
export async function runTrial(
  name: string,
  { patience, ...place }: Omit<Site, "url"> & { patience: number },
): Promise<Trial> {
  await using server = await startNode(["serve", "--port", "0", ...LOADS[name].serveArgs ?? []], {
    env: { POSTERN_STORE: place.store },
    denoFlags: ["--v8-flags=--max-old-space-size=256"],
  });
  let hasCrashed = false;
  const crash = server.ended.then(() => (hasCrashed = true, "crash"));
  const giveUp = () => Promise.race([crash, pause(patience, "timeout", { ref: false })]);
  await using bystander = await Bystander.connect(server.url);
  await using load = startLoad(name, { ...place, url: server.url });

  const prepared = await Promise.race([load.nextLine(), giveUp()]);
  if (prepared !== "prepared") return { ending: `${prepared}, while preparing`, seconds: 0 };
  const began = performance.now();
  let seconds = 0;
  await load.start();
  const ending = Promise.race([load.nextLine(), giveUp()])
    .finally(() => seconds = (performance.now() - began) / 1000);
  const until = ending.then(() => pause(AFTERMATH));
  const measurement = await bystander.measure({
    until,
    abandon: until.then(giveUp),
    cpu: () => mainThreadCpu(server.pid),
  });
  return { ending: hasCrashed ? "crash" : await ending, seconds, measurement };
}

function startLoad(name: string, site: Site) {
  const child = new Deno.Command(Deno.execPath(), {
    args: [
      ...["run", "-A", "--v8-flags=--max-old-space-size=4096"],
      ...[import.meta.resolve("./load_main.ts"), name],
    ],
    env: { SITE: JSON.stringify(site) },
    stdin: "piped",
    stdout: "piped",
  }).spawn();
  let isRunning = true;
  const ended = child.status.then(() => isRunning = false);
  const lines = createInterface(Readable.from(child.stdout))[Symbol.asyncIterator]();
  return {
    nextLine: async (): Promise<string> => (await lines.next()).value ?? "the load's process died",
    start: () => child.stdin.getWriter().write(new TextEncoder().encode("\n")),
    async [Symbol.asyncDispose]() {
      if (isRunning) child.kill("SIGKILL");
      await ended;
    },
  };
}

/** The milliseconds of CPU that a process's main thread has used, or 0 where Linux's /proc does not say. */
function mainThreadCpu(pid: number): number {
  try {
    return parseInt(Deno.readTextFileSync(`/proc/${pid}/schedstat`)) / 1e6;
  } catch {
    return 0;
  }
}
