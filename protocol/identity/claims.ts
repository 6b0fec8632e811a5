import { decodeJwt } from "jose/jwt/decode";
import { ValidationError } from "../errors/errors.ts";
import { MAX_TOKEN_LENGTH } from "../errors/limits.ts";
import type { DID } from "./did.ts";
import { principalOf } from "./login.ts";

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
