// `deno run -A bench/blob.ts`: moves blobs up to a server process with a file store and down again,
// and reports that process's peak memory so far. Needs Linux's /proc.
import { createHash, randomBytes } from "node:crypto";
import { Identity, RuntimeClient } from "../mod.ts";
import { serverProcess, tempFolder } from "../tests/support/process.ts";

const MB = 1e6;
/** The later ones show where the peak levels off, since the first mostly piles up garbage. */
const SIZES = [100, 100, 100, 250, 250, 250];

using folder = tempFolder();
await using server = await serverProcess(["--port", "0", "--store", `${folder.path}/bench.db`]);
const identity = await Identity.generate();
await using client = await RuntimeClient.connect({ url: server.url, identity });
const space = await client.createSpace();

function peakMegabytes(): number {
  const [, kibibytes] = Deno.readTextFileSync(`/proc/${server.pid}/status`).match(
    /VmHWM:\s*(\d+)/,
  )!;
  return Math.round(Number(kibibytes) * 1024 / MB);
}

async function measure(megabytes: number): Promise<Record<string, number>> {
  const part = new Uint8Array(randomBytes(MB));
  let left = megabytes;
  const content = new ReadableStream<Uint8Array>({
    pull: (controller) => left-- > 0 ? controller.enqueue(part.slice()) : controller.close(),
  });
  const before = peakMegabytes();
  const started = performance.now();
  const { hash, size } = await client.putBlob(space, content);
  const uploaded = performance.now();
  const afterUpload = peakMegabytes();

  const digest = createHash("sha256");
  for await (const bytes of (await client.getBlob(space, hash))!.body!) digest.update(bytes);
  const downloaded = performance.now();
  if (size !== megabytes * MB || digest.digest("hex") !== hash) {
    throw new Error("The blob did not come back as it was sent");
  }
  return {
    "blob MB": megabytes,
    "up ms": Math.round(uploaded - started),
    "down ms": Math.round(downloaded - uploaded),
    "peak MB before": before,
    "after up": afterUpload,
    "after down": peakMegabytes(),
  };
}

const rows = [];
for (const megabytes of SIZES) rows.push(await measure(megabytes));
console.table(rows);
