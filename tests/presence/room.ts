import type { Presence } from "../../mod.ts";
import type { ServeOptions } from "../../host/server/options.ts";
import { World } from "../support/world.ts";

/** Alice, who owns a space, and Bob, who reads it, are both present there. */
export async function together(options?: ServeOptions) {
  const world = await World.shared("READ", options);
  const [hers, his] = [world.alice, world.bob].map(({ client }) => client.presence(world.space));
  hers.set("alice");
  his.set("bob");
  await world.idle();
  return Object.assign(world, { hers, his });
}

/** The values that a handle shows, its own first, or its status if it shows none. */
export function values({ state }: Pick<Presence<unknown>, "state">) {
  return state.status === "ready" ? state.value.map(({ value }) => value) : state.status;
}
