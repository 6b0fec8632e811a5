import { Buffer } from "node:buffer";
import { createHash, createPrivateKey, sign } from "node:crypto";
import { didOfPublicKey } from "../../protocol/identity/did.ts";
import type { Signer } from "../../protocol/identity/identity.ts";

const signers = new Map<string, Signer>();

export function seedOf(name: string): Uint8Array {
  return new Uint8Array(createHash("sha256").update(name).digest());
}

/** The key for a name. It signs without leaving the thread, so a run can be repeated exactly. */
export function signerOf(name: string): Signer {
  if (!signers.has(name)) {
    const pkcs8 = Buffer.concat([
      Buffer.from("302e020100300506032b657004220420", "hex"),
      seedOf(name),
    ]);
    const key = createPrivateKey({ key: pkcs8, format: "der", type: "pkcs8" });
    signers.set(name, {
      did: didOfPublicKey(Buffer.from(key.export({ format: "jwk" }).x!, "base64url")),
      sign: (message) => Promise.resolve(sign(null, message, key)),
    });
  }
  return signers.get(name)!;
}

export const didOf = (name: string) => signerOf(name).did;
