import { createParser } from "eventsource-parser";
import type { DID } from "../../mod.ts";
import { sampleDocument } from "../support/sample_document.ts";
import { type Site, spread, writeRate } from "./site.ts";

const SIZES = [
  { title: "small documents", count: 100_000, value: { title: "Paint the fence", done: false } },
  { title: "1 KB documents", count: 40_000, value: sampleDocument() },
];
const RUNS = 5;

async function throughClient({ follower }: Site, space: DID): Promise<number> {
  let documents = 0;
  for await (const { kind } of follower.changes(space)) {
    if (kind === "caughtUp") break;
    if (kind === "document") documents++;
  }
  return documents;
}

async function overHttp(site: Site, space: DID): Promise<number> {
  let [documents, isCaughtUp] = [0, false];
  const parser = createParser({
    onEvent({ event, data }) {
      if (event === "caughtUp") isCaughtUp = true;
      else if (JSON.parse(data).kind === "document") documents++;
    },
  });
  const decoder = new TextDecoder();
  for await (const chunk of (await site.stream(space)).body!) {
    parser.feed(decoder.decode(chunk, { stream: true }));
    if (isCaughtUp) break;
  }
  return documents;
}

/** Changes a second, from a feed's start to `caughtUp`. Each change is parsed. */
export async function catchUp(site: Site): Promise<void> {
  for (const { title, count, value } of SIZES) {
    const space = await site.writer.createSpace();
    const items = site.writer.collection(space, "items");
    await writeRate({ count, width: 500 }, () => items.add(value));
    for (const [way, read] of [["client", throughClient], ["HTTP", overHttp]] as const) {
      const rates: number[] = [];
      while (rates.length < RUNS) {
        const began = performance.now();
        const documents = await read(site, space);
        if (documents !== count) throw new Error(`The feed gave ${documents} of ${count}`);
        rates.push(1000 * count / (performance.now() - began));
      }
      console.log(`Catch-up, ${title}, ${way}, /s: ${spread(rates)}`);
    }
  }
}
