import { accessListName } from "../../protocol/document/document_name.ts";
import { AuthorizationError, quote } from "../../protocol/errors/errors.ts";
import { ALLOCATION_PREFIX, isReservedId } from "../../protocol/pieces/pieces.ts";
import { pieceOfDocument } from "../../protocol/pieces/piece_data.ts";
import { type Address, currentReader, patternNameOf } from "./address.ts";
import { handlerFrame, type Origin } from "./frame.ts";

/** Checks a write through a link. No link leads a write to an access list or an `inSpace` record. */
export function checkLinkedWrite(origin: Origin, target: Address): void {
  const { space, id, name } = target;
  const { serves } = origin.runtime.storage;
  const isRecord = name === accessListName(space) || id.startsWith(ALLOCATION_PREFIX);
  if (!isRecord && (!serves || serverMayWrite(origin, target))) {
    return handlerFrame("A write").run.guard?.write(space, name, true);
  }
  throw new AuthorizationError(
    `A handler can't write ${quote(id)} through a link: call a handler of its piece with at(), ` +
      `or use follow() if the piece is of the handler's own pattern`,
    { code: serves ? "served" : "link", space },
  );
}

/**
 * A served handler can write what no client can. Through a link it may write only shared documents
 * that belong to no piece, and with `follow()` also pieces of its own pattern.
 */
function serverMayWrite({ runtime, space, piece }: Origin, target: Address): boolean {
  const pattern = patternNameOf(runtime, target.space, pieceOfDocument(target.id));
  if (pattern) {
    return !!piece && target.via === "follow" &&
      pattern === patternNameOf(runtime, space!, piece.id);
  }
  // The target must still not be a piece when the write commits.
  currentReader(runtime).depend(target.space, target.name, []);
  // A private document could later become a piece's `user` or `session` state.
  return target.scope === "space" && !isReservedId(target.id);
}
