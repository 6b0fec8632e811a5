import { assertEquals, assertMatch, assertStringIncludes } from "@std/assert";
import { once } from "node:events";
import { type AddressInfo, connect, createServer, type Socket } from "node:net";
import { fails, start, startScene } from "../cli/command.ts";

/** A TCP relay to a loopback server, whose connections the test can cut or silence. */
async function startRelay(port: number) {
  const sockets = new Set<Socket>();
  const state = { open: true, silent: false, onReply: (_: string) => {} };
  const cut = () => sockets.forEach((socket) => socket.destroy());
  const relay = createServer((near) => {
    if (!state.open) return void near.destroy();
    const far = connect(port, "127.0.0.1");
    for (const [from, to] of [[near, far], [far, near]]) {
      sockets.add(from);
      from.on("error", () => {}).on("close", () => to.destroy()).on("data", (bytes) => {
        if (from === far) state.onReply(String(bytes));
        if (!state.silent && !to.destroyed) to.write(bytes);
      });
    }
  });
  await once(relay.listen(0, "127.0.0.1"), "listening");
  return Object.assign(state, {
    cut,
    url: ["--url", `http://127.0.0.1:${(relay.address() as AddressInfo).port}`],
    /** Runs `fault` in place of passing on the first answer to a commit. */
    onAnswer(fault: () => void) {
      state.onReply = (text) => {
        if (!text.includes("commit/applied")) return;
        state.onReply = () => {};
        fault();
      };
    },
    async [Symbol.asyncDispose]() {
      cut();
      await once(relay.close(), "close");
    },
  });
}

/** A relay has a port of its own. */
const hosts = ["127.0.0.1:*"];

Deno.test("a server that is down exits with 4, also for watch", async () => {
  await using scene = await startScene({ hosts });
  await using relay = await startRelay(scene.server.port);
  relay.open = false;
  for (const args of [["set", "note", "1"], ["watch", "note"]]) {
    assertMatch(
      await fails(4, [...args, ...relay.url], scene.alice),
      /^ConnectionError: No connection to 127[^\n]*\n$/,
    );
  }
});

Deno.test("a write outlasts a blip, and its outcome is unknown if the server stays away", async () => {
  await using scene = await startScene({ hosts });
  await using relay = await startRelay(scene.server.port);
  relay.onAnswer(relay.cut);
  await using blip = start(["set", "note", "1", ...relay.url], scene.alice);
  assertEquals((await blip.ended).code, 0);
  assertStringIncludes(blip.stderr.text, "Offline, and trying again");

  relay.onAnswer(() => (relay.open = false, relay.cut()));
  assertMatch(
    await fails(4, ["set", "note", "2", ...relay.url], scene.alice),
    /failed its health check.*\nThe outcome of the write is unknown/,
  );
  assertEquals(await scene.owner.read("note"), 2);
});

Deno.test("a wedged server is found by the heartbeat", async () => {
  await using scene = await startScene({ hosts, timing: { heartbeat: 250 } });
  await using relay = await startRelay(scene.server.port);
  relay.onAnswer(() => relay.silent = true);
  const said = await fails(4, ["set", "note", "1", "--json", ...relay.url], scene.alice);
  const { error } = JSON.parse(said.trim().split("\n").at(-1)!);
  assertEquals([error.name, error.outcome], ["ConnectionError", "unknown"]);
  assertStringIncludes(error.message, "silent");
});

Deno.test("watch rides out an outage, and exits with 3 when it loses access", async () => {
  await using scene = await startScene({ hosts });
  await using relay = await startRelay(scene.server.port);
  const { owner, bob } = scene;
  await using watch = start(["watch", "note", "--json", ...relay.url], bob);
  await watch.stdout.shows(/absent/);
  await owner.write("note", "one");
  await watch.stdout.shows(/one/);

  relay.open = false;
  relay.cut();
  await watch.stderr.shows(/Offline/);
  await owner.delete("note");
  relay.open = true;
  await watch.stdout.shows(/absent[^]*absent/);

  await owner.revoke(bob.did);
  await owner.write("note", "secret");
  const { code, stdout, stderr } = await watch.ended;
  assertEquals(code, 3);
  assertEquals(stdout.trim().split("\n").map((line) => JSON.parse(line)), [
    { status: "absent" },
    { status: "ready", value: "one" },
    { status: "absent" },
  ]);
  assertMatch(stderr, /Connected again.\n.*AuthorizationError/);
});

Deno.test("watch ends quietly when its reader goes, or its count is reached", async () => {
  await using scene = await startScene();
  await scene.owner.write("note", 1);
  await using piped = start(["watch", "note"], scene.bob);
  await using counted = start(["watch", "note", "--count", "2"], scene.bob);
  await Promise.all([piped.stdout.shows(/1/), counted.stdout.shows(/1/)]);
  await piped.stdout.close();
  await scene.owner.write("note", 2);
  assertEquals(await piped.ended, { code: 0, stdout: "1\n", stderr: "" });
  assertEquals(await counted.ended, { code: 0, stdout: "1\n2\n", stderr: "" });
});

Deno.test("a host that the server does not answer to exits with 4, and says what to set", async () => {
  await using scene = await startScene();
  await using relay = await startRelay(scene.server.port);
  assertMatch(
    await fails(4, ["get", "note", "--json", ...relay.url], scene.alice),
    /add it to hosts \(--host\).*"code":"host"/,
  );
});
