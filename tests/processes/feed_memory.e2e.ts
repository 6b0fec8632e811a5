import { assert } from "@std/assert";
import { SIGNAL_INTERVAL } from "../../storage/server/feed/feed_signal.ts";
import { sharedSite } from "../http/site.ts";
import { collectGarbage } from "../support/garbage.ts";

function heapInUse(): number {
  collectGarbage();
  return Deno.memoryUsage().heapUsed;
}

async function readUpTo(stream: ReadableStreamDefaultReader<Uint8Array>, word: string) {
  const decoder = new TextDecoder();
  for (let text = ""; !text.includes(word);) {
    text = text.slice(-word.length) + decoder.decode((await stream.read()).value);
  }
}

Deno.test("an event stream of changes does not keep its first page", async () => {
  const [STREAMS, SIZE] = [16, 4_000_000];
  await using site = await sharedSite();
  const { alice, base, note } = site;
  await alice.write(note, "x".repeat(SIZE));
  const before = heapInUse();
  const streams = [];
  for (let i = 0; i < STREAMS; i++) {
    streams.push((await alice.fetch(`${base}/changes/events`)).body!.getReader());
    await readUpTo(streams[i], "caughtUp");
  }
  await alice.write(note, "short");
  await site.clock.advance(SIGNAL_INTERVAL);
  for (const stream of streams) await readUpTo(stream, "short");
  const growth = heapInUse() - before;
  for (const stream of streams) await stream.cancel();
  assert(growth < STREAMS * SIZE / 4, `The heap has grown by ${growth} bytes`);
});
