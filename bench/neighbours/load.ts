import { openLocalClient } from "../../host/controller/local_client.ts";
import { type DID, Identity, type RuntimeClient } from "../../mod.ts";
import { drive } from "../support/served_writes.ts";

/** The server that a load runs against. */
export interface Site {
  readonly url: string;
  /** The path or URL of its store. */
  readonly store: string;
  /** A temporary folder, which is removed after the load. */
  readonly folder: string;
}

/** Heavy work by one tenant. */
export interface Load {
  /** More arguments for `postern serve`. */
  readonly serveArgs?: readonly string[];
  /** Makes the data, which is not measured, and returns the work during which the bystander is. */
  prepare(site: Site): Promise<() => Promise<unknown>>;
}

export const MIB = 2 ** 20;

/** A client on a connection of its own, which ends with the process. By default it is a new principal's. */
export async function connect({ url }: Site, identity?: Identity): Promise<RuntimeClient> {
  return (await openLocalClient({ url, identity: identity ?? await Identity.generate() })).client;
}

/** A new space whose collection "items" has `count` items. Their ids are their numbers, padded. */
export async function filledSpace(
  owner: RuntimeClient,
  count: number,
  item: (i: number) => unknown,
): Promise<DID> {
  const space = await owner.createSpace({ grants: { "*": "READ" } });
  const items = owner.collection(space, "items");
  let next = 0;
  await drive(() => items.cell(itemId(next)).set(item(next++)), {
    total: count,
    inFlight: Math.min(count, 500),
  });
  return space;
}

export function itemId(i: number): string {
  return `${i}`.padStart(6, "0");
}

export function task(i: number): unknown {
  return { title: `Task ${i}`, priority: i, rank: i * 7_919 % 200_003, done: i % 2 === 0 };
}

/** Waits for all the jobs, and then throws the first failure. */
export async function settle(jobs: readonly Promise<unknown>[]): Promise<void> {
  for (const job of await Promise.allSettled(jobs)) if (job.status === "rejected") throw job.reason;
}
