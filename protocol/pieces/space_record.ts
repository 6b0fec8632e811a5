// The record that a calling space holds for an `inSpace` name. Any writer there can store one, so it
// carries a signature by the key of the named space, which only that space's maker ever had.
import { type DID, publicKeyOf } from "../identity/did.ts";
import type { Signer } from "../identity/identity.ts";
import { keyOfSpace, spaceDID } from "../identity/space_did.ts";
import { signStatement, type Statement } from "../identity/statements.ts";
import { fromBase64Url } from "../util/base64url.ts";

/** A name, and the space whose pattern gave it to `inSpace`. */
export interface SpaceName {
  readonly caller: DID;
  readonly name: string;
}

export type SpaceRecord = {
  readonly space: DID;
  /** Absent in the records of earlier releases. */
  readonly signature?: string;
  /** Set once the named space has its root piece. */
  readonly seeded?: boolean;
};

function statementOf(space: DID, { caller, name }: SpaceName): Statement {
  return new TextEncoder().encode(`postern/1 inSpace\n${JSON.stringify([space, caller, name])}`);
}

/** The record which says that the space of `key`, under `parent` if any, was made for `name`. */
export async function signRecord(key: Signer, name: SpaceName, parent?: DID): Promise<SpaceRecord> {
  const space = spaceDID(key.did, parent);
  return { space, signature: await signStatement(key, statementOf(space, name)) };
}

/** Whether a record's space was made for `name`. */
export async function verifyRecord(record: SpaceRecord, name: SpaceName): Promise<boolean> {
  const publicKey = new Uint8Array(publicKeyOf(keyOfSpace(record.space)) ?? []);
  try {
    const key = await crypto.subtle.importKey("raw", publicKey, "Ed25519", false, ["verify"]);
    const signature = fromBase64Url(record.signature ?? "");
    return await crypto.subtle.verify("Ed25519", key, signature, statementOf(record.space, name));
  } catch {
    // The key or the signature is malformed.
    return false;
  }
}
