import { quote, ValidationError } from "../../../protocol/errors/errors.ts";
import { type Json, memberOf } from "../../../protocol/json/json.ts";
import type { Patch } from "../../../protocol/json/patch.ts";
import { MAX_SCHEMA_VERSION, VERSION_FIELD } from "../../../protocol/schema/schema_version.ts";

/** What a patch does to a document as a whole, and for which schema version it was written. */
export interface PatchVersion {
  /** A `relabel` sets the version and nothing else, which is how a wrong one is put right. */
  readonly kind: "nothing" | "delete" | "replace" | "part" | "relabel";
  readonly version: number;
}

/**
 * `exists` says whether the document does beforehand. Throws if the patch would leave a version that
 * is not valid.
 */
export function versionOfPatch(patch: Patch, exists: boolean): PatchVersion {
  let kind: PatchVersion["kind"] = "nothing";
  let version = 1;
  for (const [operation, path, value] of patch) {
    const isRoot = path.length === 0;
    if (isRoot && operation === "delete") [kind, version, exists] = ["delete", 1, false];
    else if (isRoot && (operation === "set" || (operation === "default" && !exists))) {
      [kind, version, exists] = ["replace", within(value), true];
    } else if (!isRoot || operation !== "default") {
      if (!exists && operation !== "delete") [kind, exists] = ["replace", true];
      else if (kind === "nothing") kind = "part";
      if (path[0] !== VERSION_FIELD) continue;
      if (path.length > 1 || (operation !== "set" && operation !== "delete")) throw badVersion();
      version = checked(value);
      if (patch.length === 1 && operation === "set") kind = "relabel";
    }
  }
  return { kind, version };
}

function within(document: Json | undefined): number {
  return checked(memberOf(document, VERSION_FIELD));
}

function checked(version: Json | undefined): number {
  if (version === undefined) return 1;
  if (typeof version === "number" && Number.isInteger(version)) {
    if (version >= 1 && version <= MAX_SCHEMA_VERSION) return version;
  }
  throw badVersion(`: got ${quote(version)}`);
}

function badVersion(detail = ""): ValidationError {
  return new ValidationError(
    `${VERSION_FIELD} can only be set to a whole number from 1 to ${MAX_SCHEMA_VERSION}${detail}`,
    { code: "schemaVersion", path: [VERSION_FIELD] },
  );
}
