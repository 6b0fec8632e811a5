// What keys sign. Each statement opens with its purpose, so a signature serves no other.
import { toBase64Url } from "../util/base64url.ts";
import type { DID } from "./did.ts";
import type { Signer } from "./identity.ts";

export type Statement = Uint8Array<ArrayBuffer>;

const encoder = new TextEncoder();

/** "I am `principal`, on the connection to `audience` that was given `challenge`." */
export function authStatement(principal: DID, audience: DID, challenge: string): Statement {
  return encoder.encode(`postern/1 connection.auth\n${principal}\n${audience}\n${challenge}`);
}

/** Where a server trades a signed challenge for a bearer token. */
export const TOKEN_PATH = "/api/auth/session-token";

/** "Give the bearer of this a token for `principal` at `audience`." */
export function tokenStatement(principal: DID, audience: DID, challenge: string): Statement {
  return encoder.encode(`postern/1 session-token\n${principal}\n${audience}\n${challenge}`);
}

/**
 * "I am the router `router`, on the router connection to `audience` that was given `challenge`."
 */
export function routerStatement(router: DID, audience: DID, challenge: string): Statement {
  return encoder.encode(`postern/1 router\n${router}\n${audience}\n${challenge}`);
}

/** "I am a server of `audience`, on the connection from `router` that gave me `challenge`." */
export function serverStatement(router: DID, audience: DID, challenge: string): Statement {
  return encoder.encode(`postern/1 server\n${router}\n${audience}\n${challenge}`);
}

/** A signature as the wire carries it. */
export async function signStatement(signer: Signer, statement: Statement): Promise<string> {
  return toBase64Url(await signer.sign(statement));
}
