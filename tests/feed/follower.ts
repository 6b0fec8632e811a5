import type { Change, RuntimeClient } from "../../mod.ts";
import { SIGNAL_INTERVAL } from "../../storage/server/feed/feed_signal.ts";
import type { World } from "../support/world.ts";

// A world does not wait for a module to load.
await import("../../host/feed/changes.ts");

/** A change in a few words. `names` has the spaces' names by DID. */
export function brief(change: Change, names: Record<string, string> = {}): string {
  const { kind, space, collection, id, value } = change;
  const where = names[space!] ? `${names[space!]} ` : "";
  if (kind !== "document") return where + kind;
  return `${where}${collection ? `${collection}/` : ""}${id}=${JSON.stringify(value) ?? "deleted"}`;
}

/** The changes up to and with the next `caughtUp`. The feed stays open. */
export async function untilCaughtUp(feed: AsyncIterator<Change, void>): Promise<Change[]> {
  const changes: Change[] = [];
  while (changes.at(-1)?.kind !== "caughtUp") changes.push((await feed.next()).value!);
  return changes;
}

/** One pass over a feed. */
export async function catchUp(feed: ReturnType<RuntimeClient["changes"]>) {
  const changes = await untilCaughtUp(feed);
  await feed.return();
  return { cursor: changes.pop()!.cursor, changes, briefs: changes.map((change) => brief(change)) };
}

/** Reads a feed as fast as it comes. */
export function follow(world: World, feed: AsyncIterable<Change>, names?: Record<string, string>) {
  const unseen: Change[] = [];
  const follower = {
    cursor: undefined as string | undefined,
    // deno-lint-ignore no-explicit-any
    error: undefined as any,
    /** What has come since the last call, without `caughtUp`. */
    async news(): Promise<string[]> {
      await world.clock.advance(SIGNAL_INTERVAL);
      return unseen.splice(0).filter(({ kind }) => kind !== "caughtUp").map((c) => brief(c, names));
    },
  };
  (async () => {
    for await (const change of feed) {
      unseen.push(change);
      follower.cursor = change.cursor;
    }
  })().catch((error) => follower.error = error);
  return follower;
}

/** Counts the store's reads of the feed from now on. */
export function countReads({ faults }: Pick<World, "faults">): { count: number } {
  const reads = { count: 0 };
  faults.intercept = (call, perform) => {
    if (call === "readChanges") reads.count++;
    return perform();
  };
  return reads;
}

export function addItems(client: RuntimeClient, space: string, count: number, value: unknown = 0) {
  const items = client.collection(space, "items");
  return Promise.all(Array.from({ length: count }, () => items.add(value)));
}
