// What keys sign. Each statement opens with its purpose, so a signature serves no other.
import { sha256 } from "@noble/hashes/sha2.js";
import { bytesToHex } from "@noble/hashes/utils.js";
import { toBase64Url } from "./base64url.ts";
import type { AccessList } from "./access_list.ts";
import type { DID } from "./did.ts";
import type { Signer } from "./identity.ts";

export type Statement = Uint8Array<ArrayBuffer>;

const encoder = new TextEncoder();

/** "I am `principal`, on the connection to `audience` that was given `challenge`." */
export function authStatement(principal: DID, audience: DID, challenge: string): Statement {
  return encoder.encode(`postern/1 connection.auth\n${principal}\n${audience}\n${challenge}`);
}

/** "`creator` may create `space` with this first list." Signed by the space's own key. */
export function genesisStatement(space: DID, creator: DID, list: AccessList): Statement {
  const entries = Object.keys(list).sort().map((grantee) => `${grantee} ${list[grantee]}\n`);
  const digest = bytesToHex(sha256(encoder.encode(entries.join(""))));
  return encoder.encode(`postern/1 space.create\n${space}\n${creator}\n${digest}`);
}

/** A signature as the wire carries it. */
export async function signStatement(signer: Signer, statement: Statement): Promise<string> {
  return toBase64Url(await signer.sign(statement));
}
