import { once } from "node:events";
import { WebSocketServer } from "ws";
import type { StartServer } from "../system.ts";

/** Sends each message back. */
export const start: StartServer = async ({ port }) => {
  const server = new WebSocketServer({ host: "127.0.0.1", port });
  server.on("connection", (socket: { on(...args: unknown[]): void; send(text: string): void }) => {
    socket.on("message", (data: unknown) => socket.send(String(data)));
  });
  await once(server, "listening");
  return { port: server.address().port, close: () => Promise.resolve(server.close()) };
};
