import { ValidationError } from "../../../protocol/errors/errors.ts";
import type { Patch } from "../../../protocol/json/patch.ts";
import {
  schemaVersionOf,
  statesVersion,
  VERSION_FIELD,
} from "../../../protocol/schema/schema_version.ts";

/** What a patch does to a document as a whole, and for which schema version it was written. */
export interface PatchVersion {
  /** A `relabel` sets the version and nothing else, which is how a wrong one is put right. */
  readonly kind: "nothing" | "delete" | "replace" | "part" | "relabel";
  readonly version: number;
}

/**
 * `exists` says whether the document does beforehand. Throws if the version that the patch leaves would
 * depend on the stored one.
 */
export function versionOfPatch(patch: Patch, exists: boolean): PatchVersion {
  let kind: PatchVersion["kind"] = "nothing";
  let version = 1;
  for (const step of patch) {
    const [operation, path, value] = step;
    const isRoot = path.length === 0;
    if (isRoot && operation === "delete") [kind, version, exists] = ["delete", 1, false];
    else if (isRoot && (operation === "set" || (operation === "default" && !exists))) {
      [kind, version, exists] = ["replace", schemaVersionOf(value), true];
    } else if (!isRoot || operation !== "default") {
      if (!exists && operation !== "delete") [kind, exists] = ["replace", true];
      else if (kind === "nothing") kind = "part";
      // What changes a part of the field can't apply to a number.
      if (path[0] !== VERSION_FIELD || path.length > 1) continue;
      if (operation === "increment" || operation === "default") throw notSet();
      version = statesVersion(step) ? value as number : 1;
      if (patch.length === 1 && statesVersion(step)) kind = "relabel";
    }
  }
  return { kind, version };
}

function notSet(): ValidationError {
  return new ValidationError(`${VERSION_FIELD} is a schema version, and can only be set`, {
    code: "schemaVersion",
    path: [VERSION_FIELD],
  });
}
