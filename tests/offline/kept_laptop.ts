import type { PatternType } from "../../mod.ts";
import type { JoinOptions, Person } from "../support/world.ts";
import { laptop } from "./laptop.ts";

/** As `laptop`, where Bob's tabs keep the replica. */
export async function keptLaptop(patterns: PatternType[] = [], isServed = false) {
  const world = await laptop(patterns, isServed);
  await world.kill(world.bob);
  const { openTab, openOffline } = world;
  const online = (options?: JoinOptions) => openTab({ persist: true, ...options });
  const offline = (options?: JoinOptions) => openOffline({ persist: true, ...options });
  /** Ends a tab once all that it knows is on the disk. */
  const quit = async (tab: Person) => {
    await tab.client.persisted();
    await world.kill(tab);
  };
  return Object.assign(world, { bob: await online(), online, offline, quit });
}
