// What a handler may write for a sender who lacks WRITE. The runtime and the server both check it.
import { AuthorizationError, quote } from "../errors/errors.ts";
import type { DID } from "../identity/did.ts";
import { pieceOfItem } from "../query/items.ts";

/** The piece that the document `id` belongs to, if it is a piece's state or one of a piece's items. */
export function pieceOfDocument(id: string): string {
  return pieceOfItem(id) ?? id;
}

/** The refusal of a reader's handler that writes the document `id`. */
export function outsidePiece(space: DID, id: string): AuthorizationError {
  return new AuthorizationError(
    `Writing ${quote(id)} needs WRITE access to space ${space}: for a reader, a handler writes ` +
      `only its own piece's state and collections, and nothing through a link`,
    { code: "level", space },
  );
}
