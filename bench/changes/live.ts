import { setTimeout as delay } from "node:timers/promises";
import type { Cell, Change, DID } from "../../mod.ts";
import { sampleDocument } from "../support/sample_document.ts";
import { type Site, spread, writeRate } from "./site.ts";

const PAIRS = 15;
const LOADS = [
  { title: "edits, one at a time", count: 1_000, width: 1, inserts: false },
  { title: "edits, 100 in flight", count: 20_000, width: 100, inserts: false },
  { title: "inserts, 100 in flight", count: 8_000, width: 100, inserts: true },
];

/** Resolves once it has caught up, with the function that stops it. */
async function follow(
  { follower }: Site,
  space: DID,
  seen: (change: Change) => void = () => {},
): Promise<() => Promise<void>> {
  const stop = new AbortController();
  const caughtUp = Promise.withResolvers<void>();
  const following = (async () => {
    for await (const change of follower.changes(space, { signal: stop.signal })) {
      if (change.kind === "caughtUp") caughtUp.resolve();
      else seen(change);
    }
  })().catch((error) => error === stop.signal.reason ? undefined : Promise.reject(error));
  await Promise.race([caughtUp.promise, following]);
  return () => (stop.abort(), following);
}

/** The writers' rate with a follower over that without, in pairs of runs whose order alternates. */
export async function writers(site: Site): Promise<void> {
  const { writer } = site;
  for (const { title, inserts, ...load } of LOADS) {
    const run = async (isFollowed: boolean) => {
      const space = await writer.createSpace();
      const items = writer.collection(space, "items");
      const cells = Array.from(
        { length: load.width },
        (_, i) => writer.cell<Record<string, unknown>>(space, `${i}`),
      );
      await Promise.all(cells.map((cell) => cell.set(sampleDocument())));
      const counters = cells.map((cell) => cell.key("n") as Cell<number>);
      const stop = isFollowed ? await follow(site, space) : undefined;
      const rate = await writeRate(
        load,
        (lane) => inserts ? items.add({ title: "Paint", done: false }) : counters[lane].increment(),
      );
      await stop?.();
      return rate;
    };
    await run(true);
    const [alone, followed]: number[][] = [[], []];
    for (let pair = 0; pair < PAIRS; pair++) {
      for (const isFollowed of pair % 2 ? [true, false] : [false, true]) {
        (isFollowed ? followed : alone).push(await run(isFollowed));
      }
    }
    const ratios = followed.map((rate, i) => rate / alone[i]);
    console.log(
      `Writers, ${title}, /s: ${spread(alone)} alone, ${spread(followed)} followed, ` +
        `ratio ${spread(ratios)}`,
    );
  }
}

/** Milliseconds from the call of a write to the follower's having it. */
export async function latency(site: Site): Promise<void> {
  for (
    const [title, pause, count] of [["every 100 ms", 100, 60], ["without pause", 0, 5_000]] as const
  ) {
    const space = await site.writer.createSpace();
    const items = site.writer.collection(space, "items");
    const samples: number[] = [];
    const all = Promise.withResolvers<void>();
    const stop = await follow(site, space, ({ kind, value }) => {
      if (kind === "document" && samples.push(performance.now() - Number(value)) === count) {
        all.resolve();
      }
    });
    for (let left = count; left > 0; left--) {
      await items.add(performance.now());
      if (pause) await delay(pause);
    }
    await all.promise;
    await stop();
    console.log(`From a write to its follower, writing ${title}, ms: ${spread(samples)}`);
  }
}
