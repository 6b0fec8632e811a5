import type { DocumentName } from "../document/document_name.ts";
import { quote, ValidationError } from "../errors/errors.ts";
import type { DID } from "../identity/did.ts";
import type { DocumentView } from "../json/draft.ts";
import type { Path } from "../json/json.ts";
import type { Patch } from "../json/patch.ts";
import type { Schema } from "../schema/parts.ts";
import { checkedPatch } from "../schema/paths.ts";
import { itemOf } from "./items.ts";

/** The error for a write to a part of an item that is absent. */
export function noSuchItem(space: DID, id: string): ValidationError {
  const message = `There is no item ${quote(id)} to change: it may have been deleted`;
  return new ValidationError(message, { code: "absent", space });
}

/**
 * Checks a write as `checkedPatch` does. A write to a part of an absent item fails as it would on
 * the server, and not for the other fields that the schema then misses.
 */
export function checkedWrite(
  schema: Schema,
  document: DocumentView,
  { space, name, path }: { readonly space: DID; readonly name: DocumentName; readonly path: Path },
  patch: Patch,
): Patch {
  try {
    return checkedPatch(schema, document, path, patch);
  } catch (error) {
    const item = path.length > 0 && document.peek([]) === undefined && itemOf(name);
    throw item ? noSuchItem(space, item.id) : error;
  }
}
