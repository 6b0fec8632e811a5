import { SQLite } from "@hocuspocus/extension-sqlite";
import { type Configuration, Hocuspocus } from "@hocuspocus/server";
import { setTimeout } from "node:timers/promises";
import type { StartServer, User } from "../system.ts";
import { AccessLists, listen } from "./peer_support.ts";

const IN_MEMORY: Partial<Configuration> = {
  // Broadcast each update at once, not on the next turn of the event loop.
  flushDelay: false,
  // A document is unloaded when its last connection goes, so each gets one that stays.
  afterLoadDocument: ({ document }) => Promise.resolve(void document.addDirectConnection()),
};

export const start: StartServer = async ({ port, folder }) => {
  // The rows of text and presence keep the defaults, which merge a turn's broadcasts.
  const sqlite = Deno.env.has("HOCUSPOCUS_SQLITE") &&
    new SQLite({ database: `${folder}/bench.db` });
  const access = new AccessLists();
  const hocuspocus = new Hocuspocus<{ user: User }>({
    ...sqlite ? { extensions: [sqlite] } : IN_MEMORY,
    // The defaults close a socket that opens more than 100 documents at once.
    maxPendingDocuments: Infinity,
    maxUnauthenticatedQueueMessages: Infinity,
    maxUnauthenticatedQueueSize: Infinity,
    // With awareness off, nothing keeps an idle connection alive.
    timeout: 3_600_000,
    // This runs for each document. The token was verified once, on the upgrade.
    onAuthenticate({ context: { user }, documentName: id, connectionConfig }) {
      access.claim(user, id);
      if (!access.mayRead(user, id)) return Promise.reject({ reason: "Access denied" });
      connectionConfig.readOnly = !access.mayWrite(user, id);
      return Promise.resolve();
    },
  });

  // Hocuspocus only passes the request on to hooks, and these don't read it.
  const request = new Request("http://127.0.0.1/");
  const listener = await listen(port, (socket, user) => {
    const connection = hocuspocus.handleConnection(socket, request, { user });
    socket.on("message", (data) => connection.handleMessage(data));
    socket.on("close", (code, reason) => connection.handleClose({ code, reason: `${reason}` }));
  });
  return {
    port: listener.port,
    async close() {
      await listener.close();
      if (!sqlite) return;
      // A document is stored, and then unloaded, once its last connection has gone.
      while (hocuspocus.getDocumentsCount() > 0) await setTimeout(5);
      sqlite.db?.close();
    },
  };
};
