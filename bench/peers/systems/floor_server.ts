// The least that a server can do: send each message back after storing it.
import { once } from "node:events";
import { DatabaseSync } from "node:sqlite";
import { WebSocket, WebSocketServer } from "ws";
import { Latch } from "../../support/latch.ts";
import type { StartServer } from "../system.ts";

const MESSAGE = "x".repeat(100);

/** Returns what makes one durable row in a new database. */
function bareCommit(folder: string): () => void {
  const db = new DatabaseSync(`${folder}/floor.db`);
  db.exec(`PRAGMA locking_mode = EXCLUSIVE; PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL;
    CREATE TABLE rows (text TEXT)`);
  const insert = db.prepare("INSERT INTO rows VALUES (?)");
  return () => void insert.run(MESSAGE);
}

/** Connects, and returns what makes one round trip. */
export async function echoOn(url: string): Promise<() => Promise<void>> {
  const answered = new Latch();
  const socket = new WebSocket(url).on("message", answered.count);
  await once(socket, "open");
  return () => (socket.send(MESSAGE), answered.expect(1));
}

export const start: StartServer = async ({ port, folder }) => {
  const commit = bareCommit(folder);
  const server = new WebSocketServer({ host: "127.0.0.1", port });
  server.on("connection", (socket: InstanceType<typeof WebSocket>) => {
    socket.on("message", (data: unknown) => {
      commit();
      socket.send(String(data));
    });
  });
  await once(server, "listening");
  return { port: server.address().port, close: () => Promise.resolve(server.close()) };
};
