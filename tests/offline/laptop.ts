import type { PatternType } from "../../mod.ts";
import { record, track } from "../support/observe.ts";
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

/** What a call gives its `onPending`. The call itself may end with its tab. */
export const early = <T>(call: (onPending: (value: T) => void) => Promise<unknown>) =>
  new Promise<T>((resolve) => track(call(resolve)));

/** Waits for a tab's requests. Reading a file takes real time, which a world's clock does not wait for. */
export function allSaved({ client }: Person): Promise<void> {
  return new Promise((resolve) =>
    client.device.subscribe(({ otherWrites, pendingRequests }) =>
      otherWrites + pendingRequests === 0 && resolve()
    )
  );
}

/**
 * Bob's tab is offline with a stored update that adds 1 to "count", which Alice has since set from 0 to
 * 10. Returns another of his tabs, which is online and shows the count.
 */
export async function overtakenUpdate(world: Awaited<ReturnType<typeof laptop>>) {
  const { alice, bob, space } = world;
  const countOf = ({ client }: Person) => client.cell<number>(space, "count");
  await countOf(alice).set(0);
  const other = await world.openTab();
  for (const tab of [bob, other]) record(countOf(tab));
  await world.idle();
  await bob.link.unplug();
  countOf(bob).update((count) => count! + 1).catch(() => {});
  await bob.client.persisted();
  await countOf(alice).set(10);
  return other;
}
