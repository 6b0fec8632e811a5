import { Buffer } from "node:buffer";
import { createPublicKey, verify } from "node:crypto";
import { type DID, publicKeyOf } from "../../protocol/identity/did.ts";
import { AuthorizationError } from "../../protocol/errors/errors.ts";
import type { Statement } from "../../protocol/identity/statements.ts";
import type { Settings } from "./settings.ts";

/** Whether the key in `did` signed `statement`. Synchronous, so requests stay in their order. */
export function isSignedBy(did: DID, statement: Statement, signature: string): boolean {
  const publicKey = publicKeyOf(did);
  const bytes = Buffer.from(signature, "base64url");
  if (!publicKey || bytes.length !== 64) return false;
  const x = Buffer.from(publicKey).toString("base64url");
  try {
    const key = createPublicKey({ format: "jwk", key: { kty: "OKP", crv: "Ed25519", x } });
    return verify(null, statement, key, bytes);
  } catch {
    // The 32 bytes are not a point on the curve.
    return false;
  }
}

/** Why a key's signature does not sign it in, if it does not. */
export function checkKey(
  { keys, serviceDids }: Settings,
  principal: DID,
  proof: { statement: Statement; signature: string },
): AuthorizationError | undefined {
  if (!isSignedBy(principal, proof.statement, proof.signature)) {
    return new AuthorizationError(`The signature is not by ${principal}, for this server`, {
      code: "signature",
    });
  }
  if (keys === true || keys.has(principal) || serviceDids.has(principal)) return undefined;
  return new AuthorizationError(
    `This server takes logins, and only the keys that it lists in keys (--key): ${principal} is not one`,
    {
      code: "keys",
    },
  );
}
