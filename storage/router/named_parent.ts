// A child space must be made by the server that has its tree, and only the request's body names that.
import { Buffer } from "node:buffer";
import type { IncomingMessage } from "node:http";
import { type DID, intendedDID } from "../../protocol/identity/did.ts";

/** How much of a body a router reads ahead. Nobody has checked the request's token yet. */
const READ_AHEAD = 64 * 1024;

/** No grantee can be called "parent", so in a valid body this finds only the top level's. */
const PARENT = /"parent"\s*:\s*"([^"]*)"/;

export interface ReadAhead {
  /** What was taken from the request, which must be relayed before the rest. */
  readonly chunks: readonly Buffer[];
  readonly parent: DID | undefined;
}

/** Reads the start of a request for a new space, and leaves the request paused. */
export function readNamedParent(incoming: IncomingMessage, then: (start: ReadAhead) => void): void {
  const chunks: Buffer[] = [];
  let size = 0;
  const finish = () => {
    incoming.off("data", take).off("end", finish).pause();
    const text = Buffer.concat(chunks).toString("utf8");
    then({ chunks, parent: intendedDID(PARENT.exec(text)?.[1]) });
  };
  const take = (chunk: Buffer) => {
    chunks.push(chunk);
    if ((size += chunk.length) >= READ_AHEAD) finish();
  };
  incoming.on("data", take).once("end", finish);
}
