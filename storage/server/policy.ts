// Who may do what. Each rule is asked about the list as it stands at that point in the log.
import {
  type AccessChange,
  type AccessList,
  isLevel,
  type Level,
  permits,
  resolveAccess,
} from "../../protocol/access_list.ts";
import type { Commit } from "../../protocol/commit.ts";
import type { DID } from "../../protocol/did.ts";
import { AuthorizationError } from "../../protocol/errors.ts";
import type { Settings } from "./settings.ts";

/** A space's list, or why it has none to go by. */
export type ListState = AccessList | "missing" | "malformed";

export interface Request {
  readonly space: DID;
  readonly list: ListState;
  readonly principal: DID;
  readonly needs: Level;
}

/** The real cause for which the list does not allow a request, if it does not. */
function shortfall(settings: Settings, { list, principal, needs }: Request): string | undefined {
  if (settings.mode === "off") return undefined;
  if (list === "missing") {
    return settings.mode === "enforce" ? "the space does not exist" : undefined;
  }
  if (settings.serviceDids.has(principal)) return undefined;
  if (list === "malformed") return "the access list is malformed or has no owner";
  const access = resolveAccess(list, principal);
  return permits(access, needs) ? undefined : `the principal has ${access} and needs ${needs}`;
}

/** Whether the server allows a request. */
export function allows(settings: Settings, request: Request): boolean {
  return shortfall(settings, request) === undefined ||
    (settings.mode === "observe" && request.list !== "malformed");
}

/** As `allows`, and logs the cause of a shortfall, which clients are never told. */
export function authorize(settings: Settings, request: Request): boolean {
  const cause = shortfall(settings, request);
  if (cause === undefined) return true;
  const allowed = allows(settings, request);
  const { space, principal } = request;
  settings.log({ event: allowed ? "access.observed" : "access.denied", space, principal, cause });
  return allowed;
}

export function levelNeededFor(commit: Commit, principal: DID, list: ListState): Level {
  const leaves = ([grantee, level]: AccessChange) =>
    grantee === principal && level === null && typeof list === "object" && isLevel(list[principal]);
  if (commit.access && !commit.access.every(leaves)) return "OWNER";
  return commit.writes.length > 0 ? "WRITE" : "READ";
}

export function mayCreate({ creators, serviceDids }: Settings, principal: DID): boolean {
  return creators === "anyone" || creators.has(principal) || serviceDids.has(principal);
}

/** The refusal for a principal who may read a space, and asks for more. */
export function needsLevel(space: DID, needs: Level): AuthorizationError {
  return new AuthorizationError(`This write needs ${needs} access to space ${space}`, {
    code: "level",
    space,
  });
}
