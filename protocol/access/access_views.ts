// The views from which a client learns what a space's own list does not say.
import { type DocumentName, viewName } from "../document/document_name.ts";
import type { DID } from "../identity/did.ts";

/** A principal's level: an `Access`, or `null` if there is no list or the watcher may not know. */
export function levelViewName(principal: DID): DocumentName {
  return viewName("level", principal);
}

/** Whether a principal is in a group of the watched space's tree. A client can ask only about itself. */
export function groupViewName(group: DID, principal: DID): DocumentName {
  return viewName("inGroup", group, principal);
}

const LEVEL_VIEW_START = 'view:["level",';

export function isLevelViewName(name: DocumentName): boolean {
  return name.startsWith(LEVEL_VIEW_START);
}

/** The principals whom a list names and who were revoked in an ancestor, as keys. */
export const REVOKED_ABOVE: DocumentName = 'view:["revokedAbove"]';
