import { type AccessList, isUsableList } from "../../../protocol/access/access_list.ts";
import { parentIn } from "../../../protocol/access/grantees.ts";
import { isJsonObject, type Json } from "../../../protocol/json/json.ts";

/** A space's list, or why it has none to go by. */
export type ListState = AccessList | "missing" | "malformed" | "deleted";

const NO_ENTRIES: AccessList = Object.freeze({});

/**
 * What a stored list amounts to. A deleted space keeps one, so that it can't be made again. That is empty
 * but for a mark on its parent's entry, by which it is put back in its place if it is recovered.
 */
export function listStateOf(stored: Json): ListState {
  if (isUsableList(stored)) return stored;
  const isDeleted = isJsonObject(stored) &&
    Object.keys(stored).every((key) => parentIn(key) && stored[key] === "NONE");
  return isDeleted ? "deleted" : "malformed";
}

export function entriesOf(list: ListState): AccessList {
  return typeof list === "object" ? list : NO_ENTRIES;
}
