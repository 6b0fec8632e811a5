import { base58 } from "@scure/base";
import { quote, ValidationError } from "../errors/errors.ts";
import { MAX_DID_LENGTH } from "../errors/limits.ts";

/** A decentralized identifier, which names a principal or a space. */
export type DID = `did:${string}`;

const DID_SYNTAX = /^did:[a-z0-9]+:(?:[\w.:-]|%[\dA-Fa-f]{2})+(?<!:)$/;

const ED25519_DID = /^did:key:z6Mk[1-9A-HJ-NP-Za-km-z]{44}$/;

/** Whether `value` has the syntax of a W3C DID, without a path, query or fragment. */
export function isWellFormedDID(value: unknown): value is DID {
  return typeof value === "string" && value.length <= MAX_DID_LENGTH && DID_SYNTAX.test(value);
}

/**
 * Parses a DID that someone typed or pasted. `role` tells an error what the DID was meant to name.
 */
export function parseDID(value: unknown, role: string): DID {
  const trimmed = typeof value === "string" ? value.trim() : value;
  if (typeof trimmed === "string" && ED25519_DID.test(trimmed)) return trimmed as DID;
  // A `did:key` that was cut short or changed in case names nobody, so revoking it would do
  // nothing.
  if (isWellFormedDID(trimmed) && !trimmed.startsWith("did:key:")) return trimmed;
  // What follows a "~" would be the secret of an invite.
  const shown = typeof value === "string" ? value.replace(/~.*/s, "~…") : value;
  throw new ValidationError(
    `The ${role} must be a DID, such as "did:key:z6Mk" and 44 more characters: got ${quote(shown)}`,
    { code: "did" },
  );
}

const KEY_PREFIX = "did:key:z";
const ED25519_MULTICODEC = [0xed, 0x01];

/** The `did:key` of an Ed25519 public key. */
export function didOfPublicKey(publicKey: Uint8Array): DID {
  return `${KEY_PREFIX}${base58.encode(new Uint8Array([...ED25519_MULTICODEC, ...publicKey]))}`;
}

/** The Ed25519 public key in a `did:key`, or `undefined` for any other DID. */
export function publicKeyOf(did: DID): Uint8Array | undefined {
  if (!ED25519_DID.test(did)) return undefined;
  const bytes = base58.decode(did.slice(KEY_PREFIX.length));
  return ED25519_MULTICODEC.every((byte, i) => bytes[i] === byte) ? bytes.subarray(2) : undefined;
}
