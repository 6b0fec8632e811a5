import { LocalNode } from "cojson";
import type { StartServer } from "../system.ts";
import { crypto, peerOn } from "./cojson.ts";
import { listen } from "./peer_support.ts";

/** A node with no storage. It verifies signatures, and encryption decides who can read. */
export const start: StartServer = ({ port }) => {
  const secret = crypto.newRandomAgentSecret();
  const node = new LocalNode(secret, crypto.newRandomSessionID(crypto.getAgentID(secret)), crypto);
  return listen(port, (socket) => node.syncManager.addPeer(peerOn(socket, "client")));
};
