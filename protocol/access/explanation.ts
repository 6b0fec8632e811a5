import type { DID } from "../identity/did.ts";
import type { Access, Level } from "./access_list.ts";
import type { Grantee } from "./grantees.ts";

/** The rule that decides a principal's level. */
export type AccessReason =
  /** They were revoked in the space or in an ancestor. */
  | "revoked"
  /** They own an ancestor. */
  | "ancestor"
  /** The space's list names them. */
  | "named"
  /** They belong to a group that the list has. */
  | "group"
  /** The list has a `"*"` entry. */
  | "anyone"
  /** No entry admits them. */
  | "unlisted"
  /** They are kept out of every space. */
  | "disabled"
  /** They are one of the server's service DIDs. */
  | "service";

/** One entry of one space's list. */
export interface ListEntry {
  /** The space whose list has it. */
  readonly space: DID;
  /** Who it is about. */
  readonly grantee: Grantee;
  /** What it gives, or `null` for the mark that a revoke has left. */
  readonly level: Level | null;
  /** When it ends, in milliseconds since 1970, if it does. */
  readonly until?: number;
}

/** A principal's level in a space. An OWNER who asks is also told why. */
export interface AccessExplanation {
  /** Their level, or `"none"`. */
  readonly level: Access;
  /** The rule that decides it. */
  readonly reason?: AccessReason;
  /**
   * The entry that decides it, and after a group's entry those that put them in that group. It stops
   * before the first list that the asker may not read.
   */
  readonly entries: readonly ListEntry[];
}
