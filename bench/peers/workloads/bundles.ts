// What an app downloads, and how long it waits for its first value.
import { denoOk } from "../../../tests/support/process.ts";
import { bundle, gzippedKB, PAGE, WORKER } from "../../startup/bundle.ts";
import { timeInChromium } from "../../startup/in_chromium.ts";
import { connectAs } from "../systems/postern.ts";
import { sample } from "./measure.ts";
import type { Workload } from "./shared.ts";

const size = (entry: string, part: "firstLoad" | "whole"): Workload => async () => [
  gzippedKB((await bundle(entry))[part]),
];

export const page: Workload = size(PAGE, "firstLoad");
export const workerFirstLoad: Workload = size(WORKER, "firstLoad");
export const wholeWorker: Workload = size(WORKER, "whole");

/** Makes a space whose note anyone may read. */
async function publicNote(url: string): Promise<string> {
  await using owner = await connectAs(url, "owner");
  const space = await owner.createSpace({ grants: { "*": "READ" } });
  await owner.cell(space, "note").set("hello");
  return space;
}

/** Each sample is what a new process prints. */
function timeInDeno(script: string, ...args: string[]): Promise<number[]> {
  return sample(async () =>
    Number(await denoOk(["run", "-A", `bench/startup/${script}`, ...args]))
  );
}

export const startInDeno: Workload = async ({ server: { url } }) =>
  timeInDeno("script.ts", url, await publicNote(url));

export const floorInDeno: Workload = () => timeInDeno("floor_script.ts");

export const startInChromium: Workload = async ({ server: { url } }) =>
  timeInChromium({ page: await bundle(PAGE), worker: await bundle(WORKER) }, {
    url,
    space: await publicNote(url),
  });

export const floorInChromium: Workload = async () =>
  timeInChromium({
    page: await bundle("bench/startup/floor_page.ts"),
    worker: await bundle("bench/startup/floor_worker.ts"),
  });
