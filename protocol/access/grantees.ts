// The keys of an access list: principals, groups, `"*"`, and the entry that names a space's parent.
import { quote, ValidationError } from "../errors/errors.ts";
import { type DID, hasDIDSyntax, parseDID } from "../identity/did.ts";
import { isChildDID } from "../identity/space_did.ts";

/** Those whom a space of the same tree names, or admits through its own groups. */
export type Group = `group:${DID}`;

/** Who an entry is about: one principal, a group, or with `"*"` anyone else. */
export type Grantee = DID | Group | "*";

/** Stands for the owners of a space's parent. It is in the first list, and no grant can change it. */
export type ParentKey = `parent:${DID}`;

export type EntryKey = Grantee | ParentKey;

const GROUP = "group:";
const PARENT = "parent:";

export function groupKey(space: DID): Group {
  return `${GROUP}${space}`;
}

export function parentKey(space: DID): ParentKey {
  return `${PARENT}${space}`;
}

/** The space that a key names as a group, if it does. */
export function groupIn(key: string): DID | undefined {
  return key.startsWith(GROUP) ? key.slice(GROUP.length) as DID : undefined;
}

/** The space that a key names as the parent, if it does. */
export function parentIn(key: string): DID | undefined {
  return key.startsWith(PARENT) ? key.slice(PARENT.length) as DID : undefined;
}

/** The parent that a list names, if it has one. */
export function parentOfList(list: object): DID | undefined {
  for (const key in list) if (parentIn(key)) return parentIn(key);
}

/** Whether a key of a list names one principal. */
export function isNamed(key: string): key is DID {
  return key.startsWith("did:");
}

/** Whether a commit may change this entry. `checkGrant` is stricter about new ones. */
export function isGrantee(value: unknown): value is Grantee {
  return value === "*" || (typeof value === "string" && hasDIDSyntax(groupIn(value) ?? value));
}

/** A grantee as someone typed it. */
export function parseGrantee(value: unknown): Grantee {
  const text = typeof value === "string" ? value.trim() : "";
  if (text === "*") return text;
  if (parentIn(text)) {
    throw new ValidationError(`A space's parent is fixed when it is made: got ${quote(text)}`, {
      code: "parent",
    });
  }
  const [, group] = /^group:(.*)$/is.exec(text) ?? [];
  return group === undefined ? parseDID(value, "principal") : groupKey(parseDID(group, "group"));
}

/** One principal as someone typed it, where a group or `"*"` would have no meaning. */
export function parsePrincipal(value: unknown): DID {
  const text = typeof value === "string" ? value.trim() : "";
  if (text !== "*" && !/^group:/i.test(text) && !isChildDID(text)) {
    return parseDID(value, "principal");
  }
  throw new ValidationError(
    `This takes one principal, and no group, space or "*": got ${quote(text)}`,
    { code: "did" },
  );
}

/**
 * Whom to revoke, as someone typed it. A stored list may have a malformed DID, which must be removable,
 * so it is the server that refuses one.
 */
export function parseRevoked(value: unknown): Grantee {
  const trimmed = typeof value === "string" ? value.trim() : value;
  if (!hasDIDSyntax(trimmed)) return parseGrantee(value);
  if (isChildDID(trimmed)) throw notAPrincipal(trimmed);
  return trimmed;
}

/** The refusal of a space's DID where its group is meant. */
export function notAPrincipal(space: string): ValidationError {
  return new ValidationError(`That DID is a space's: for its members, write "group:${space}"`, {
    code: "did",
  });
}
