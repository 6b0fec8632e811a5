// Who may do what. Each rule is asked about the list as it stands at that point in the log.
import { type AccessChange, type Level, permits } from "../../../protocol/access/access_list.ts";
import type { Commit } from "../../../protocol/document/commit.ts";
import { isPersonalName } from "../../../protocol/document/document_name.ts";
import type { DID } from "../../../protocol/identity/did.ts";
import { accessDenied } from "../../../protocol/errors/error_data.ts";
import { AuthorizationError, needsLevel } from "../../../protocol/errors/errors.ts";
import { isDirectory } from "../../../protocol/access/directory.ts";
import type { Space } from "../cache/space.ts";
import { accessIn, isMember } from "./levels.ts";
import type { Settings } from "../../endpoint/settings.ts";

export interface Request {
  readonly space: Space;
  readonly principal: DID;
  readonly needs: Level;
}

/** Why a principal is kept out of every space, whatever the lists and the mode say. */
export function barOn({ bars, serviceDids }: Settings, principal: DID): string | undefined {
  if (bars.disabled.has(principal) && !serviceDids.has(principal)) {
    return "the principal is disabled";
  }
  if (bars.unconfirmed && !serviceDids.has(principal)) {
    return "the restored access lists are not confirmed";
  }
}

/** The real cause for which the list does not allow a request, if it does not. */
function shortfall(
  settings: Settings,
  { space, principal, needs }: Request,
): string | undefined {
  const { list } = space;
  const barred = barOn(settings, principal);
  if (barred || settings.mode === "off") return barred;
  if (list === "missing") {
    if (needs === "READ" && isDirectory(space.did)) return undefined;
    return settings.mode === "enforce" ? "the space does not exist" : undefined;
  }
  if (settings.serviceDids.has(principal)) return undefined;
  if (list === "deleted") return "the space was deleted";
  if (list === "malformed") return "the access list is malformed or has no owner";
  const access = accessIn(space, principal);
  return permits(access, needs) ? undefined : `the principal has ${access} and needs ${needs}`;
}

/** Whether the server allows a request. */
export function allows(settings: Settings, request: Request): boolean {
  return shortfall(settings, request) === undefined ||
    (settings.mode === "observe" && typeof request.space.list === "object" &&
      !barOn(settings, request.principal));
}

/** As `allows`, and logs the cause of a shortfall, which clients are never told. */
export function authorize(settings: Settings, request: Request): boolean {
  const cause = shortfall(settings, request);
  if (cause === undefined) return true;
  const allowed = allows(settings, request);
  const { space: { did: space }, principal } = request;
  settings.log({ event: allowed ? "access.observed" : "access.denied", space, principal, cause });
  return allowed;
}

/** As `authorize`, and throws the refusal. One who may not even read learns nothing more. */
export function demand(settings: Settings, request: Request): void {
  if (authorize(settings, request)) {
    if (request.needs === "WRITE") refuseDeleted(settings, request);
    return;
  }
  const { space: { did: space }, needs } = request;
  throw allows(settings, { ...request, needs: "READ" })
    ? needsLevel(space, needs)
    : accessDenied(space);
}

/** A service DID may read what a restore brought back into a deleted space, and may not change it. */
export function refuseDeleted({ mode }: Settings, { space: { did: space, list } }: Request): void {
  if (list !== "deleted" || mode === "off") return;
  const message =
    `Space ${space} was deleted: bring it back with recoverSpace or "postern space recover"`;
  throw new AuthorizationError(message, { code: "deleted", space });
}

export function levelNeededFor(commit: Commit, principal: DID, space: Space): Level {
  const leaves = ([grantee, level]: AccessChange) =>
    grantee === principal && level === null && isMember(space, principal);
  if (
    commit.erase || commit.recover || commit.invites ||
    commit.access && !commit.access.every(leaves)
  ) {
    return "OWNER";
  }
  if (commit.needs) return commit.needs;
  if (commit.event || commit.answers) return "WRITE";
  // A receipt is the serving runtime's record and not the actor's write, so a reader can still leave.
  if (commit.writes.length === 0 || commit.writesOnlyReceipt) return "READ";
  return keepsOwnDocuments(commit, principal, space) ? "READ" : "WRITE";
}

/** Keys cost nothing, so one whom only `"*"` admits has no allowance for documents of their own. */
function keepsOwnDocuments({ writes }: Commit, principal: DID, space: Space): boolean {
  return writes.every(([name]) => isPersonalName(name)) && isMember(space, principal);
}

export function mayCreate(settings: Settings, principal: DID): boolean {
  const { creators, serviceDids } = settings;
  if (barOn(settings, principal)) return false;
  return creators === "anyone" || creators.has(principal) || serviceDids.has(principal);
}

/** For what concerns a principal and no one space. */
export function refuseBarred(settings: Settings, principal: DID): void {
  const cause = barOn(settings, principal);
  if (!cause) return;
  settings.log({ event: "access.denied", principal, cause });
  throw new AuthorizationError("Access is denied", { code: "denied" });
}

/** `act` finishes the sentence "Only a service DID can". */
export function demandService({ serviceDids }: Settings, principal: DID, act: string): void {
  if (serviceDids.has(principal)) return;
  throw new AuthorizationError(`Only a service DID can ${act}`, { code: "service" });
}
