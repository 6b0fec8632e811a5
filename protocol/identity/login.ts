import { sha256 } from "@noble/hashes/sha2.js";
import { bytesToHex } from "@noble/hashes/utils.js";
import { decodeJwt } from "jose/jwt/decode";
import type { DID } from "./did.ts";
import { ValidationError } from "../errors/errors.ts";
import type { Signer } from "./identity.ts";
import { MAX_TOKEN_LENGTH } from "../errors/limits.ts";

/** Someone who proves who they are with an issuer's tokens. */
export interface Login {
  /** The principal that the tokens name. */
  readonly did: DID;
  /** Gets a token. `refresh` means that the last token was refused or is about to expire. */
  token(refresh: boolean): Promise<string>;
}

/** What a client can act as. */
export type Credential = Signer | Login;

/** The DID of the person whom an issuer calls `subject`. It is the same on every device. */
export function principalOf(issuer: string, subject: string): DID {
  const digest = sha256(new TextEncoder().encode(JSON.stringify([issuer, subject])));
  return `did:postern:user:${bytesToHex(digest.subarray(0, 20))}`;
}

/** The issuer and the principal that a token claims, unverified. Only a server can verify them. */
export function claimsOf(token: unknown): { issuer: string; principal: DID } {
  let claims;
  try {
    if ((token as string).length <= MAX_TOKEN_LENGTH) claims = decodeJwt(token as string);
  } catch { /* refused below, without the token's text */ }
  const { iss, sub } = claims ?? {};
  if (typeof iss === "string" && typeof sub === "string" && sub) {
    return { issuer: iss, principal: principalOf(iss, sub) };
  }
  const message =
    `A login's token must be a JWT of up to ${MAX_TOKEN_LENGTH} characters, with "iss" and "sub"`;
  throw new ValidationError(message, { code: "token" });
}
