// Editors' bindings trust a peer's `cursor` and `user`: they throw on a malformed position, and put a
// colour into a `style` attribute as it is. So both are checked before an editor sees them.
import type { Doc } from "yjs";
import type { DID } from "../../protocol/identity/did.ts";
import { isJsonObject, type Json, type JsonObject } from "../../protocol/json/json.ts";

/** A hexadecimal colour, a named one, or one colour function, with no way to end the declaration. */
const COLOUR = /^(#[\da-f]+|[a-z]+|(rgba?|hsla?|hwb|(ok)?l(ab|ch)|var)\([\w .,%/+-]*\))$/i;

/** Resolving a position makes the root type that it names, so a peer could add roots without end. */
const MAX_ROOTS_FOR_CURSORS = 64;

/** A copy of a peer's state that is safe to give an editor of `doc`, with the peer's true `principal`. */
export function peerState(state: JsonObject, principal: DID, doc: Doc): Record<string, unknown> {
  const { cursor, user, ...rest } = structuredClone(state);
  return {
    ...rest,
    ...cursor !== undefined && { cursor: checkedCursor(cursor, doc) },
    ...isJsonObject(user) && { user: checkedUser(user) },
    principal,
  };
}

function checkedUser(user: JsonObject): JsonObject {
  return Object.fromEntries(
    Object.entries(user).filter(([field, value]) =>
      field === "color" || field === "colorLight"
        ? typeof value === "string" && COLOUR.test(value)
        : field !== "name" || typeof value === "string"
    ),
  );
}

function checkedCursor(cursor: Json, doc: Doc): JsonObject | null {
  if (!isJsonObject(cursor)) return null;
  const [anchor, head] = [cursor.anchor, cursor.head].map((end) => checkedPosition(end, doc));
  return anchor && head && { ...cursor, anchor, head };
}

/** A Yjs relative position with all four of its fields, or `null` if resolving it could throw. */
function checkedPosition(position: Json | undefined, doc: Doc): JsonObject | null {
  if (!isJsonObject(position)) return null;
  const { item = null, type = null, tname = null, assoc = 0 } = position;
  const isWellFormed = [item, type].every((id) => id === null || isItemId(id)) &&
    (tname === null || mayNameRoot(tname, doc)) && typeof assoc === "number" &&
    (item ?? type ?? tname) !== null;
  return isWellFormed ? { item, type, tname, assoc } : null;
}

function isItemId(id: Json): boolean {
  return isJsonObject(id) &&
    [id.client, id.clock].every((part) => Number.isSafeInteger(part) && part as number >= 0);
}

function mayNameRoot(name: Json, { share }: Doc): boolean {
  return typeof name === "string" && (share.has(name) || share.size < MAX_ROOTS_FOR_CURSORS);
}
