import type { LiveQuery, PatternType } from "../../mod.ts";
import type { JoinOptions, Person } from "../support/world.ts";
import { laptop } from "./laptop.ts";

/** As `laptop`, where Bob's tabs keep the replica. */
export async function keptLaptop(patterns: PatternType[] = [], isServed = false) {
  const world = await laptop(patterns, isServed);
  await world.kill(world.bob);
  const online = (options?: JoinOptions) => world.openTab({ persist: true, ...options });
  const offline = (options?: JoinOptions) =>
    online({ prepare: (link) => link.blocked = true, ...options });
  /** Ends a tab once all that it knows is on the disk. */
  const quit = async (tab: Person) => {
    await tab.client.persisted();
    await world.kill(tab);
  };
  return Object.assign(world, { bob: await online(), online, offline, quit });
}

/** The values of the items that a query shows. */
export function values<T>({ state }: LiveQuery<T>): T[] {
  return state.status === "ready" ? state.value.items.map(({ value }) => value) : [];
}
