import { Buffer } from "node:buffer";
import { createPublicKey, verify } from "node:crypto";
import { type DID, publicKeyOf } from "../../protocol/did.ts";
import type { Statement } from "../../protocol/statements.ts";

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
