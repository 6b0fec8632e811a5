import { assertEquals } from "@std/assert";
import { Identity, RuntimeClient } from "../../mod.ts";
import { serveHost } from "../../worker/service.ts";
import { Pipe } from "../support/pipe.ts";
import { Thread } from "../support/thread.ts";
import { World } from "../support/world.ts";

Deno.test("a worker signs in once, while its host is too busy to hear it", async () => {
  await using world = await World.shared();
  const thread = new Thread(() => new Pipe(world.clock, () => 0));
  const devices: ReturnType<World["device"]>[] = [];
  thread.toHost.hold();
  serveHost(thread.scope, {
    openStorage() {
      devices.push(world.device("carol"));
      return devices.at(-1)!.storage;
    },
  });
  const connecting = RuntimeClient.connect({
    url: "ws://127.0.0.1",
    identity: await Identity.generate(),
    worker: thread.worker,
    clock: world.clock,
  });
  await world.idle();
  assertEquals(devices.map(({ storage }) => storage.client.status.status), ["online"]);

  await thread.toHost.release();
  await using client = await connecting;
  assertEquals([client.connection.state.status, devices.length], ["online", 1]);
});
