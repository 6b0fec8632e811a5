import type { Commit } from "../../../protocol/document/commit.ts";
import type { DID } from "../../../protocol/identity/did.ts";
import type { Session } from "../sessions/session.ts";

/** Whose act a commit is, and the service DID that made it for them, if one did. */
export function authorOf({ as, via }: Commit, { actor }: Session): { by: DID; via?: DID } {
  return as ? { by: as, via } : { by: actor.principal, via: actor.via };
}
