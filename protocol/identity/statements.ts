// What keys sign. Each statement opens with its purpose, so a signature serves no other.
import { toBase64Url } from "../util/base64url.ts";
import type { DID } from "./did.ts";
import type { Signer } from "./identity.ts";
import { ProtocolError } from "../errors/errors.ts";

export type Statement = Uint8Array<ArrayBuffer>;

const encoder = new TextEncoder();

/** A server's challenge, and where the signer found that server. */
export interface Offer {
  readonly audience: DID;
  readonly challenge: string;
  /** From `hostOf`. The signer knows it for itself, so a server can't pass on another's challenge. */
  readonly host: string;
}

function answer(purpose: string, signer: DID, { audience, challenge, host }: Offer): Statement {
  // The other lines come from the server, which must not be able to write the last one with them.
  if (`${audience}${challenge}`.includes("\n")) {
    throw new ProtocolError("A challenge must be one line", { code: "malformed" });
  }
  return encoder.encode(`postern/2 ${purpose}\n${signer}\n${audience}\n${challenge}\n${host}`);
}

/** "I am `principal`, or I am `via` and act for them, on the connection that was given this offer." */
export function authStatement(principal: DID, offer: Offer, via?: DID): Statement {
  return answer(via ? `act-for ${principal}` : "connection.auth", via ?? principal, offer);
}

/** The HTTP header in which a service DID names the principal for whom it acts. */
export const ACT_FOR = "Postern-Act-For";

/** Where a server trades a signed challenge for a bearer token. */
export const TOKEN_PATH = "/api/auth/session-token";

/** "Give the bearer of this a token for `principal`, at the server that made this offer." */
export function tokenStatement(principal: DID, offer: Offer): Statement {
  return answer("session-token", principal, offer);
}

/** "I am the router `router`, on the router connection that was given this offer." */
export function routerStatement(router: DID, offer: Offer): Statement {
  return answer("router", router, offer);
}

/** "I am a server of `audience`, on the connection from `router` that gave me `challenge`." */
export function serverStatement(router: DID, audience: DID, challenge: string): Statement {
  return encoder.encode(`postern/1 server\n${router}\n${audience}\n${challenge}`);
}

/** A signature as the wire carries it. */
export async function signStatement(signer: Signer, statement: Statement): Promise<string> {
  return toBase64Url(await signer.sign(statement));
}
