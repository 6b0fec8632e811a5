import { workerOver } from "../../../host/testing/in_process.ts";
import { bindText } from "../../../host/yjs/mod.ts";
import { Identity, RuntimeClient } from "../../../mod.ts";
import { webSocketTransport } from "../../../storage/client/websocket_transport.ts";
import type { Cursor, Room, RoomOptions } from "../system.ts";
import { times } from "../workloads/measure.ts";

/** A space in which each member is a principal with WRITE. A crowded member's worker runs on this thread. */
export async function room(url: string, { members }: RoomOptions): Promise<Room> {
  const identities = await Promise.all(times(members, () => Identity.generate()));
  const owner = await RuntimeClient.connect({ url, identity: await Identity.generate() });
  const grants = Object.fromEntries(identities.map(({ did }) => [did, "WRITE" as const]));
  const space = await owner.createSpace({ grants });
  await owner.close();
  return {
    async connect(member, { crowded } = {}) {
      const worker = crowded ? workerOver(webSocketTransport(url)) : undefined;
      const client = await RuntimeClient.connect({ url, identity: identities[member], worker });
      await new Promise<void>((resolve) =>
        client.connection.subscribe(({ status }) => status === "online" && resolve())
      );
      return {
        async edit() {
          const { doc } = await bindText(client, space, "text").get();
          return { doc, acknowledged: () => client.synced(space) };
        },
        async appear(changed) {
          const here = client.presence<Cursor>(space);
          here.subscribe((state) => {
            if (state.status === "ready") changed(state.value.values().map(({ value }) => value));
          });
          await here.get();
          return here.set;
        },
        close: () => client.close(),
      };
    },
  };
}
