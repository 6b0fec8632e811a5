// `deno task bench:offline [screen] [persist] [online]`: the device's store in Chromium, beside
// Replicache. Prints medians.
import { chromium } from "playwright-core";
import { serve } from "../../host/server/mod.ts";
import { Identity, RuntimeClient } from "../../mod.ts";
import { findChromium } from "../../tests/browser/find_chromium.ts";
import { tempFolder } from "../../tests/support/process.ts";
import { batches, idOf, item } from "./items.ts";
import { serveSite } from "./site.ts";

const SYSTEMS = ["postern", "replicache"] as const;
const [FEW, MANY] = [10_000, 50_000];

const runs = (part: string) => Deno.args.length === 0 || Deno.args.includes(part);
const median = (samples: number[]) => samples.toSorted((a, b) => a - b)[samples.length >> 1];
const count = runs("screen") ? MANY : runs("persist") ? FEW : 0;

using folder = tempFolder();
await using site = await serveSite([FEW, count]);
await using server = await serve({ port: 0, store: `${folder.path}/server.db`, log() {} });
const owner = await RuntimeClient.connect({ url: server.url, identity: await Identity.generate() });
const space = await owner.createSpace({ grants: { "*": "WRITE" } });
for (const batch of batches(count)) {
  await Promise.all(batch.map((n) => owner.collection(space, "items").cell(idOf(n)).set(item(n))));
}
await owner.close();

// A profile on the disk, since a private one keeps IndexedDB in memory.
await using browser = await chromium.launchPersistentContext(`${folder.path}/profile`, {
  executablePath: findChromium(),
  args: ["--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"],
});
const page = await browser.newPage();

/** Runs a step in a page that has just loaded. */
async function run<T>(system: string, step: unknown[]): Promise<T> {
  const query = new URLSearchParams({ url: server.url, space, step: JSON.stringify(step) });
  await page.goto(`http://127.0.0.1:${site.addr.port}/${system}?${query}`);
  return await page.evaluate<T>("result");
}

/** The samples of each system, which take turns. */
async function sample<T>(rounds: number, step: (round: number) => unknown[]): Promise<T[][]> {
  const samples: T[][] = [[], []];
  for (let round = 0; round < rounds; round++) {
    for (const [i, system] of SYSTEMS.entries()) samples[i].push(await run(system, step(round)));
  }
  return samples;
}

const figures = <T>(samples: T[][], figure: (sample: T) => number) =>
  samples.map((all) => all.map(figure));

function print(title: string, samples: number[][]): void {
  const [first, second] = samples.map(median);
  const cells = [first.toFixed(0), second.toFixed(0), `${(second / first).toFixed(2)}×`];
  console.log(`| ${[title, ...cells].join(" | ")} |`);
}

if (runs("online")) {
  console.log("| Online, in ms | Without the outbox | With it | Cost |\n| --- | --- | --- | --- |");
  for (const [writes, width] of [[200, 1], [3_000, 100]]) {
    const times = await run<number[][]>("postern", ["onlineWrites", writes, width, 11]);
    print(`${writes} writes, ${width} in flight`, times.map((all) => all.slice(2)));
  }
}

console.log("\n| In ms | Postern | Replicache | Times as fast |\n| --- | --- | --- | --- |");
if (runs("persist")) {
  type Times = { all: number; fetched: number };
  const times = await sample<Times>(5, (round) => ["receive", `received ${round}`, FEW]);
  print("Fetch and persist 10,000 documents of 1 KB", figures(times, ({ all }) => all));
  print(
    "Of that, the wait for the disk once they have arrived",
    figures(times, (t) => t.all - t.fetched),
  );
}
if (runs("screen")) await sample(1, () => ["receive", "large", MANY]);
await server.close();
if (runs("screen")) {
  const times = await sample<{ all: number; opened: number }>(9, () => ["firstScreen", "large"]);
  print("The first 100 items of 50 MB, from navigation", figures(times, ({ all }) => all));
  print("Of that, once the client is open", figures(times, ({ all, opened }) => all - opened));
}
if (runs("persist")) {
  const times = await sample<number>(5, (round) => ["write", `written ${round}`, FEW]);
  print("Write and persist 10,000 documents offline", times);
}
