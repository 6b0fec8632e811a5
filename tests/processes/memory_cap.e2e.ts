import { assertEquals, assertRejects } from "@std/assert";
import { once } from "node:events";
import { connect, createServer } from "node:net";
import { Identity, LimitError, RuntimeClient } from "../../mod.ts";
import { CHUNK_SIZE, sendFrame } from "../../protocol/wire/framing.ts";
import { DEFAULT_LIMITS as LIMITS } from "../../protocol/errors/limits.ts";
import { webSocketTransport } from "../../storage/client/websocket_transport.ts";
import { didOf } from "../support/keys.ts";
import type { Message } from "../support/network.ts";
import { serverProcess } from "../support/process.ts";
import { authMessage, open } from "../support/raw_client.ts";

/** A real socket on which "bob" has authenticated. */
async function rawSocket(url: string, host = new URL(url).host) {
  let wanted = { type: "", found: (_message: Message) => {} };
  const socket = webSocketTransport(url.replace("http", "ws")).dial({
    message(piece) {
      const found = piece[0] === "[" &&
        JSON.parse(piece).find(({ type }: Message) => type === wanted.type);
      if (found) wanted.found(found);
    },
    closed() {},
  });
  const send = (...messages: unknown[]) =>
    sendFrame(socket, messages.map((m) => JSON.stringify(m)));
  const next = (type: string) => new Promise<Message>((found) => wanted = { type, found });
  send(
    { type: "hello", flags: { dataModel: 1 } },
    await authMessage("bob", await next("hello"), host),
  );
  return { socket, send, next, [Symbol.dispose]: () => socket.close() };
}

Deno.test("each default limit holds just over its value, in a server with 256 MB of heap", async (t) => {
  await using server = await serverProcess(["--port=0", "--store=:memory:"], [
    "--v8-flags=--max-old-space-size=256",
  ]);
  const identity = await Identity.generate();
  await using client = await RuntimeClient.connect({ url: server.url, identity });
  const space = await client.createSpace({ grants: { [didOf("bob")]: "WRITE" } });
  const refusal = async (
    type: string,
    act: (raw: Awaited<ReturnType<typeof rawSocket>>) => void,
  ) => {
    using raw = await rawSocket(server.url);
    raw.send(open("bob", space, { id: crypto.randomUUID() }));
    act(raw);
    return (await raw.next(type)).error.code;
  };

  await t.step("documentBytes", async () => {
    const note = client.cell(space, "note");
    await note.set("x".repeat(LIMITS.documentBytes - 2));
    await assertRejects(() => note.set("x".repeat(LIMITS.documentBytes - 1)), LimitError);
  });
  await t.step("frameSize", async () => {
    const code = await refusal("connection/failed", ({ socket }) => {
      for (let size = 0; size <= LIMITS.frameSize; size += CHUNK_SIZE) {
        socket.send("+".padEnd(CHUNK_SIZE + 1));
      }
    });
    assertEquals(code, "frameSize");
  });
  await t.step("nesting", async () => {
    const deep = "[".repeat(1e6) + "]".repeat(1e6);
    const commit =
      `{"type":"commit","session":1,"n":1,"settled":0,"writes":[[":a",[["set",[],${deep}]]]]}`;
    assertEquals(
      await refusal("commit/failed", ({ socket }) => sendFrame(socket, [commit])),
      "nesting",
    );
  });
  await t.step("spacesPerConnection", async () => {
    const sessions = Array.from({ length: LIMITS.spacesPerConnection }, (_, i) => [i + 2, space]);
    const code = await refusal(
      "session/refused",
      ({ send }) => send(open("bob", space, { sessions })),
    );
    assertEquals(code, "spacesPerConnection");
  });
  await t.step("watchesPerConnection", async () => {
    const watches = Array.from(
      { length: LIMITS.watchesPerConnection + 1 },
      (_, i) => [i, 1, `:${i}`, ""],
    );
    const code = await refusal("watch/refused", ({ send }) => send({ type: "watch", watches }));
    assertEquals(code, "watchesPerConnection");
  });
  await t.step("backlogBytes", async () => {
    // A relay that can stop reading what the server sends.
    const far = connect({ host: "127.0.0.1", port: Number(server.port) }).on("error", () => {});
    await using relay = createServer((near) => {
      near.on("error", () => {}).pipe(far).pipe(near);
      far.on("close", () => near.destroy());
    });
    const closed = new Promise((resolve) => far.on("close", resolve));
    await once(relay.listen(0, "127.0.0.1"), "listening");
    using raw = await rawSocket(
      `ws://127.0.0.1:${(relay.address() as { port: number }).port}`,
      `127.0.0.1:${server.port}`,
    );
    raw.send(open("bob", space), { type: "watch", watches: [[1, 1, ":stream"]] }, { type: "sync" });
    await raw.next("synced");
    far.unpipe().pause();
    const megabytes = 6 * LIMITS.backlogBytes / 2 ** 20;
    for (let i = 0; i < megabytes; i++) {
      await client.cell(space, "stream").set(`${i}`.padEnd(2 ** 20));
    }
    far.resume();
    await closed;
    assertEquals(far.bytesRead < 2 * LIMITS.backlogBytes, true);
  });
  assertEquals([await client.cell(space, "a").get(), client.connection.state.status], [
    undefined,
    "online",
  ]);
});
