// Loads of change feeds that read from their start.
import { Identity, type RuntimeClient } from "../../mod.ts";
import { times } from "../peers/workloads/measure.ts";
import { connect, filledSpace, type Load, settle, task } from "./load.ts";

const ITEMS = 10_000;
const CONNECTIONS = 4;
const FEEDS_PER_CONNECTION = 25;

async function catchUp(client: RuntimeClient, space: string): Promise<void> {
  let documents = 0;
  for await (const { kind } of client.changes(space)) {
    if (kind === "caughtUp") break;
    if (kind === "document") documents++;
  }
  if (documents !== ITEMS) throw new Error(`A feed gave ${documents} of ${ITEMS} documents`);
}

export const FEED_LOADS: Record<string, Load> = {
  "feeds-catch-up": {
    async prepare(site) {
      const identity = await Identity.generate();
      const clients = await Promise.all(times(CONNECTIONS, () => connect(site, identity)));
      const space = await filledSpace(clients[0], ITEMS, task);
      return () =>
        settle(
          clients.flatMap((client) => times(FEEDS_PER_CONNECTION, () => catchUp(client, space))),
        );
    },
  },
};
