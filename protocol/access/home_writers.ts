// The links in a home are trusted only if nobody but its owner can have stored them.
import { type DocumentName, documentName } from "../document/document_name.ts";
import type { DID } from "../identity/did.ts";
import type { AccessList } from "./access_list.ts";

/**
 * The owner's document that says that someone else has been able to write their home. The server
 * stores it, and the owner may delete it once they have checked the links there.
 */
export const HAD_WRITERS: DocumentName = documentName("home:hadWriters", "user");

/** Whether entries of a home's list let anyone but its owner write there. */
export function letsOthersWrite(home: DID, entries: AccessList): boolean {
  return Object.entries(entries).some(([grantee, level]) =>
    grantee !== home && (level === "WRITE" || level === "OWNER")
  );
}
