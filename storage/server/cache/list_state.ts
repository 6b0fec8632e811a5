import { type AccessList, isUsableList } from "../../../protocol/access/access_list.ts";
import { equal } from "../../../protocol/json/diff.ts";
import type { Json } from "../../../protocol/json/json.ts";

/** A space's list, or why it has none to go by. */
export type ListState = AccessList | "missing" | "malformed" | "deleted";

/** What a stored list amounts to. A deleted space keeps an empty one, so that it can't be made again. */
export function listStateOf(stored: Json): ListState {
  if (isUsableList(stored)) return stored;
  return equal(stored, {}) ? "deleted" : "malformed";
}
