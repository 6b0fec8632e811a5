// A room of presence, as the server and its clients see it.
import { type DocumentName, viewName } from "../document/document_name.ts";
import { overLimit, quote, ValidationError } from "../errors/errors.ts";
import { MAX_ID_LENGTH, MAX_PRESENCE_LENGTH } from "../errors/limits.ts";
import type { DID } from "../identity/did.ts";
import type { Json } from "../json/json.ts";

/** The value of a room's view. A peer's seat is its index in both lists, which another may take after it has left. */
export type RoomDocument = {
  /** The public id of the session that watches. */
  readonly self: string;
  /** An entry means nothing while its seat is free. */
  readonly members: readonly (readonly [session: string, principal: DID] | null)[];
  /** Each peer's value as JSON, so that only its last reader parses it. A free seat has `null`. */
  readonly values: readonly (string | null)[];
};

/** What the names of pieces' rooms start with. A client's value in such a room is its pattern's to set. */
export const PIECE_ROOM = "piece:";

/** The name of a room's view. Throws if `room` can't name a room. */
export function presenceName(room: unknown = ""): DocumentName {
  if (typeof room !== "string") {
    const message = `A room's name must be a string: got ${quote(room)}`;
    throw new ValidationError(message, { code: "option" });
  }
  if (room.length > MAX_ID_LENGTH) throw overLimit("A room's name", "idLength", MAX_ID_LENGTH);
  return viewName("presence", room);
}

export function isPresenceName(name: DocumentName): boolean {
  return name.startsWith('view:["presence"');
}

/** A peer's value as JSON. Throws if that is too long. */
export function encodePresence(value: Json): string {
  const text = JSON.stringify(value);
  if (text.length <= MAX_PRESENCE_LENGTH) return text;
  throw overLimit("A presence value", "presenceLength", MAX_PRESENCE_LENGTH);
}
