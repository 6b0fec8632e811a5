import { Hocuspocus } from "@hocuspocus/server";
import type { StartServer, User } from "../system.ts";
import { AccessLists, listen } from "./peer_support.ts";

export const start: StartServer = ({ port }) => {
  const access = new AccessLists();
  const hocuspocus = new Hocuspocus<{ user: User }>({
    // Broadcast each update at once, not on the next turn of the event loop.
    flushDelay: false,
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
    // A document is unloaded when its last connection goes, so each gets one that stays.
    afterLoadDocument: ({ document }) => Promise.resolve(void document.addDirectConnection()),
  });

  // Hocuspocus only passes the request on to hooks, and these don't read it.
  const request = new Request("http://127.0.0.1/");
  return listen(port, (socket, user) => {
    const connection = hocuspocus.handleConnection(socket, request, { user });
    socket.on("message", (data) => connection.handleMessage(data));
    socket.on("close", (code, reason) => connection.handleClose({ code, reason: `${reason}` }));
  });
};
