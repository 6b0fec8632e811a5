import { sha256 } from "@noble/hashes/sha2.js";
import { Identity } from "../../protocol/identity/identity.ts";

/** The same name always gives the same key. */
export function keyOf(name: string): Promise<Identity> {
  return Identity.fromSeed(sha256(new TextEncoder().encode(`postern test: ${name}`)));
}
