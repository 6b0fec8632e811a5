import { type DID, hasDIDSyntax, isWellFormedDID, parseDID } from "../identity/did.ts";
import { quote, ValidationError } from "../errors/errors.ts";
import { isJsonObject, isPlainObject } from "../json/json.ts";
import { checkOptions } from "../input/options.ts";
import type { Operation } from "../json/patch.ts";
import { parseTime, type Time } from "../input/time.ts";

/** What a member may do. Each level includes those below it. */
export type Level = "OWNER" | "WRITE" | "READ";

/** A principal's standing in a space. */
export type Access = Level | "none";

/** Who an entry is about: one principal, or with `"*"` anyone whom the list does not name. */
export type Grantee = DID | "*";

/** A space's access list. `NONE` keeps a revoked principal out of a space that has `"*"`. */
export type AccessList = Readonly<Record<string, Level | "NONE">>;

/** A grant, which may end at a time, or with `null` a revoke. */
export type AccessChange = readonly [grantee: Grantee, level: Level | null, until?: number];

/** How long a grant lasts. */
export interface GrantOptions {
  /**
   * When the server is to revoke the grant. By default it never does, even if an earlier grant had
   * an end.
   */
  readonly until?: Time;
}

/** The members of a space. */
export interface Members {
  /** Each principal whom the list names, with their level. */
  readonly principals: Readonly<Record<DID, Level>>;
  /** The level of everyone else, if the list has a `"*"` entry. */
  readonly anyone?: Level;
}

const RANKS: Record<Access, number> = { none: 0, READ: 1, WRITE: 2, OWNER: 3 };

export function isLevel(value: unknown): value is Level {
  return value === "OWNER" || value === "WRITE" || value === "READ";
}

/** Whether a stored list may have this key. `checkGrant` is stricter about new entries. */
export function isGrantee(value: unknown): value is Grantee {
  return value === "*" || hasDIDSyntax(value);
}

/** The level that `"*"` gives. A stored `"*": "OWNER"` counts as WRITE. */
function levelOfAnyone(list: AccessList): Level | undefined {
  const entry = list["*"];
  return entry === "OWNER" ? "WRITE" : isLevel(entry) ? entry : undefined;
}

/** The one rule for a principal's level: their own entry, even a lower one, and else `"*"`. */
export function resolveAccess(list: AccessList, principal: DID): Access {
  const entry = list[principal] ?? levelOfAnyone(list);
  return isLevel(entry) ? entry : "none";
}

export function permits(access: Access, needed: Level): boolean {
  return RANKS[access] >= RANKS[needed];
}

export function hasNamedOwner(list: AccessList): boolean {
  for (const grantee in list) if (list[grantee] === "OWNER" && grantee !== "*") return true;
  return false;
}

/** Whether a value is a list that can admit anyone: well-formed, and with a named owner. */
export function isUsableList(value: unknown): value is AccessList {
  if (!isJsonObject(value)) return false;
  for (const grantee in value) {
    if (!isGrantee(grantee) || !(isLevel(value[grantee]) || value[grantee] === "NONE")) {
      return false;
    }
  }
  return hasNamedOwner(value as AccessList);
}

export function membersOf(list: AccessList): Members {
  const principals: Record<string, Level> = {};
  for (const grantee in list) {
    const entry = list[grantee];
    if (grantee !== "*" && isLevel(entry)) principals[grantee] = entry;
  }
  Object.freeze(principals);
  const anyone = levelOfAnyone(list);
  return Object.freeze(anyone ? { principals, anyone } : { principals });
}

/** The operations that make `changes` to `list`. A revoked principal never falls back on `"*"`. */
export function listOperations(
  list: AccessList,
  changes: readonly (readonly [Grantee, Level | null, ...unknown[]])[],
): Operation[] {
  const endsOpen = changes.reduce(
    (open, [grantee, level]) => grantee === "*" ? level !== null : open,
    isLevel(list["*"]),
  );
  return changes.map(([grantee, level]) => {
    if (level !== null) return ["set", [grantee], level];
    const barred = isWellFormedDID(grantee) && (endsOpen || list[grantee] === "NONE");
    return barred ? ["set", [grantee], "NONE"] : ["delete", [grantee]];
  });
}

/** A level as someone typed it, in any letter case. */
export function parseLevel(value: unknown): Level {
  const level = typeof value === "string" ? value.trim().toUpperCase() : value;
  if (isLevel(level)) return level;
  const message = `A level must be "OWNER", "WRITE" or "READ": got ${quote(value)}`;
  throw new ValidationError(message, { code: "level" });
}

/** A grantee as someone typed it. */
export function parseGrantee(value: unknown): Grantee {
  return typeof value === "string" && value.trim() === "*" ? "*" : parseDID(value, "principal");
}

/**
 * Whom to revoke, as someone typed it. A stored list may have a malformed DID, which must be removable,
 * so it is the server that refuses one.
 */
export function parseRevoked(value: unknown): Grantee {
  const trimmed = typeof value === "string" ? value.trim() : value;
  return isGrantee(trimmed) ? trimmed : parseGrantee(value);
}

/** Refuses an end for an OWNER, who could remove it or let in another key of theirs. */
export function checkOwnerLasts(level: Level, end: number | undefined): void {
  if (level !== "OWNER" || end === undefined) return;
  throw new ValidationError(
    "An OWNER's access can't have an end, since an OWNER could remove it: give WRITE instead",
    { code: "level" },
  );
}

/** Throws unless an entry may be added to a list. */
export function checkGrant(grantee: string, level: AccessList[string], until?: number): void {
  if (parseGrantee(grantee) !== grantee) {
    throw new ValidationError(`A login's DID is in lower case: got ${quote(grantee)}`, {
      code: "did",
    });
  }
  if (level !== "OWNER") return;
  checkOwnerLasts(level, until);
  if (grantee !== "*") return;
  throw new ValidationError(
    '"*" can\'t be OWNER, since a stranger could then delete the space: give WRITE instead',
    { code: "level" },
  );
}

/** The list of a new space, from its creator and the grants that they asked for. */
export function firstList(creator: DID, grants: unknown = {}): AccessList {
  if (!isPlainObject(grants)) {
    const message = `The grants must be an object of levels by DID: got ${quote(grants)}`;
    throw new ValidationError(message, { code: "option" });
  }
  const list: Record<string, Level> = { [creator]: "OWNER" };
  for (const given in grants) {
    const [grantee, level] = parseGrant(given, grants[given]);
    list[grantee] = level!;
  }
  if (hasNamedOwner(list)) return list;
  throw new ValidationError("A space needs at least one named OWNER", { code: "lastOwner" });
}

/** A grant as someone asked for it. */
export function parseGrant(
  grantee: unknown,
  level: unknown,
  options?: { readonly until?: unknown },
): AccessChange {
  checkOptions(options, ["until"], "a grant");
  const grant = [parseGrantee(grantee), parseLevel(level)] as const;
  const until = options?.until === undefined ? undefined : parseTime(options.until, "until");
  checkGrant(...grant, until);
  return until === undefined ? grant : [...grant, until];
}
