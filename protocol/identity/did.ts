import { base58 } from "@scure/base";
import { quote, ValidationError } from "../errors/errors.ts";
import { MAX_DID_LENGTH } from "../errors/limits.ts";

/** A decentralized identifier, which names a principal or a space. */
export type DID = `did:${string}`;

const DID_SYNTAX = /^did:[a-z0-9]+:[\w.:-]*(?:%[\dA-Fa-f]{2}[\w.:-]*)*(?<!:)$/;

const ED25519_DID = /^did:key:z6Mk[1-9A-HJ-NP-Za-km-z]{44}$/;

const LOGIN_DID = /^did:postern:user:[\da-f]{40}$/;

/** The runtime's own names, such as a directory's. */
const INTERNAL_DID = /^did:postern:(?:directory:.+|(?!user)[a-z]+)$/;

/** Whether `value` has the syntax of a W3C DID, without a path, query or fragment. */
export function hasDIDSyntax(value: unknown): value is DID {
  return typeof value === "string" && value.length <= MAX_DID_LENGTH && DID_SYNTAX.test(value);
}

/**
 * Whether `value` is a DID, without a path, query or fragment. A key's or a login's must be whole and
 * in the right letter case, since otherwise it names nobody.
 */
export function isWellFormedDID(value: unknown): value is DID {
  if (typeof value === "string" && ED25519_DID.test(value)) return true;
  if (!hasDIDSyntax(value) || value.startsWith("did:key:")) return false;
  return !value.startsWith("did:postern:") || LOGIN_DID.test(value) || INTERNAL_DID.test(value);
}

/** The DID that someone means by `value`, if that is clear. A login's is the same in any letter case. */
export function intendedDID(value: unknown): DID | undefined {
  if (typeof value !== "string") return undefined;
  const trimmed = value.trim();
  if (isWellFormedDID(trimmed)) return trimmed;
  const lowered = trimmed.toLowerCase();
  return LOGIN_DID.test(lowered) ? lowered as DID : undefined;
}

/**
 * Parses a DID that someone typed or pasted. `role` tells an error what the DID was meant to name.
 */
export function parseDID(value: unknown, role: string): DID {
  const did = intendedDID(value);
  if (did) return did;
  // What follows a "~" would be the secret of an invite.
  const shown = typeof value === "string" ? value.replace(/~.*/s, "~…") : value;
  const example = typeof value === "string" && /^\s*did:postern:/i.test(value)
    ? '"did:postern:user:" and 40 hex digits'
    : '"did:key:z6Mk" and 44 more characters';
  throw new ValidationError(
    `The ${role} must be a DID, such as ${example}: got ${quote(shown)}`,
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
