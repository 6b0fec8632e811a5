import { assertEquals, assertMatch } from "@std/assert";
import { coreOf } from "../../host/core/core.ts";
import { serve } from "../../host/server/mod.ts";
import { Identity, RuntimeClient } from "../../mod.ts";
import type { RenderOperation } from "../../protocol/pieces/render_messages.ts";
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

Deno.test("a mount in the default worker shows an error that names the remedy", async () => {
  await using server = await serve({ port: 0, store: ":memory:" });
  const identity = await Identity.generate();
  await using client = await RuntimeClient.connect({ url: server.url, identity });
  const space = await client.createSpace();
  const shown = Promise.withResolvers<readonly RenderOperation[]>();
  const { stop } = coreOf(client).mount(
    { kind: "render", target: { $link: { space, id: "root" } } },
    { apply: shown.resolve, clear() {} },
  );
  const [error, ...nodes] = await shown.promise;
  assertMatch(error.join(), /^error,.*no patterns.*exposeRuntime/);
  assertEquals(nodes.at(-1), ["text", 2, 1, 0, "This could not be shown"]);

  stop();
  await client.cell(space, "note").set("The worker lives on");
});
