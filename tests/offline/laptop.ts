import type { PatternType } from "../../mod.ts";
import { TestDevice } from "../support/test_device.ts";
import { type JoinOptions, type Person, World } from "../support/world.ts";

/** Alice owns a space with a note, and Bob may write there from the tabs of one laptop. */
export async function laptop(patterns: PatternType[] = [], isServed = false) {
  const world = new World();
  world.patterns = patterns;
  if (isServed) world.serve(patterns);
  const alice = await world.join("alice");
  const device = new TestDevice(world.clock);
  const openTab = (options?: JoinOptions) => world.join("bob", { on: device, ...options });
  const openOffline = (options?: JoinOptions) =>
    openTab({ ...options, prepare: (link) => link.blocked = true });
  const bob = await openTab();
  const space = await alice.client.createSpace({ grants: { [bob.did]: "WRITE" } });
  await alice.client.cell(space, "note").set("hello");
  await bob.client.synced(space);
  /** Ends a tab with no warning. */
  const kill = async ({ client, thread }: Person) => {
    thread.worker.terminate();
    await client.close({ signal: AbortSignal.abort() });
    await world.idle();
  };
  const stored = (id: string) => alice.client.cell(space, id).get({ fresh: true });
  const outbox = () => [...device.rows.keys()].filter((key) => key.startsWith("outbox/"));
  return Object.assign(world, {
    alice,
    bob,
    space,
    laptop: device,
    openTab,
    openOffline,
    kill,
    stored,
    outbox,
  });
}
