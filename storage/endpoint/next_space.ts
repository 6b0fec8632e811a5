// A request whose path names no space goes to any server, which may find that it needs another's space.
// That server refuses it with this header, and a router sends it on, with the header, to that space's server.
import type { DID } from "../../protocol/identity/did.ts";

export const NEXT_SPACE = "postern-next-space";

export interface NextSpace {
  readonly space: DID;
  /** Set if the request is to create the space: its key's signature, which names the creator and the list. */
  readonly signature?: string;
}

export function nextSpaceText({ space, signature }: NextSpace): string {
  return signature ? `${space} ${signature}` : space;
}

export function parseNextSpace(text: string): NextSpace {
  const [space, signature] = text.split(" ");
  return { space: space as DID, signature };
}
