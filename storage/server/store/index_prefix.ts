import { createHash } from "node:crypto";
import type { DID } from "../../../protocol/identity/did.ts";

/** What the names of all of a space's indexes start with. */
export function indexesOf(space: DID): string {
  return createHash("sha256").update(space).digest("base64url").slice(0, 16);
}
