import { ABSENT } from "../../../../protocol/document/commit.ts";
import type { DID } from "../../../../protocol/identity/did.ts";
import { rootOf } from "../../../../protocol/identity/space_did.ts";
import type { LoggedChange } from "../../store/change_log.ts";
import type { Store } from "../../store/store.ts";
import { slices } from "./slices.ts";

/** Which tombstones a pass keeps, and what it may take. */
export interface PassOptions {
  /** The retention period that has begun last. */
  readonly period: number;
  /** A tombstone stays for so many whole periods. */
  readonly retained: number;
  readonly tombstonesPerTree: number;
  /** Bytes of memory in which it may remember versions. */
  readonly heap?: number;
}

/**
 * One pass over the change log, a slice up to each `yield`. It drops the entries that are not current,
 * and the tombstones that are too old or too many. Cut short, it leaves a sound log.
 */
export async function* compact(
  store: Store,
  { period, retained, tombstonesPerTree, heap = 0 }: PassOptions,
): AsyncGenerator<void, void> {
  const { last: end } = await store.readChangeLog({ after: 0, limit: 1 });
  /** For each tree that has tombstones, how many more than it may keep. */
  const excess = new Map<DID, number>();
  let [kept, oldest] = [0, period];
  for await (const { current, replaced } of slices(store, { end, heap })) {
    const expired = current.filter((entry) => {
      if (entry.version !== ABSENT) return false;
      if (entry.period! + retained < period) return true;
      const tree = rootOf(entry.space);
      excess.set(tree, (excess.get(tree) ?? -tombstonesPerTree) + 1);
      oldest = Math.min(oldest, entry.period!);
      return false;
    });
    kept += current.length - expired.length;
    await drop(store, { replaced, tombstones: expired });
    yield;
  }
  for (const [tree, count] of excess) if (count <= 0) excess.delete(tree);
  for await (const { current } of slices(store, { end: excess.size > 0 ? end : 0, heap: 0 })) {
    const tombstones = current.filter(({ space, version }) => {
      const [tree, left] = [rootOf(space), excess.get(rootOf(space))];
      if (version !== ABSENT || !left) return false;
      if (left > 1) excess.set(tree, left - 1);
      else excess.delete(tree);
      return true;
    });
    kept -= tombstones.length;
    await drop(store, { replaced: [], tombstones });
    if (excess.size === 0) break;
    yield;
  }
  await store.compactChangeLog({ drop: [], horizons: [], mark: { position: end, kept, oldest } });
}

/** A reader misses nothing without a replaced entry. A tombstone goes only with a rise of its tree's horizon. */
async function drop(
  store: Store,
  { replaced, tombstones }: Record<"replaced" | "tombstones", readonly LoggedChange[]>,
): Promise<void> {
  if (replaced.length + tombstones.length === 0) return;
  const newest = new Map(tombstones.map(({ space, position }) => [rootOf(space), position]));
  await store.compactChangeLog({
    drop: [...replaced, ...tombstones].sort((a, b) => a.position - b.position),
    horizons: [...newest].map(([tree, position]) => ({ tree, position })),
  });
}
