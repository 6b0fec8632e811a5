// The server acts for one principal, on links that another principal may have written. This file
// limits where it follows such links, and what it writes through them.
import { AuthorizationError, quote } from "../../protocol/errors/errors.ts";
import { deepFreeze } from "../../protocol/json/json.ts";
import { isLink, type Link } from "../../protocol/document/link.ts";
import { isReservedId } from "../../protocol/pieces/pieces.ts";
import { pieceOfItem } from "../../protocol/query/items.ts";
import type { Origin } from "./frame.ts";
import { type Address, addressOf, currentReader, patternNameOf } from "./address.ts";
import type { CellRuntime } from "./cell_runtime.ts";

type Source = Pick<Address, "space" | "id" | "scope" | "aimedBy">;

/**
 * The document that held each link which pattern code has read as a value, if a client could have
 * written the link.
 */
const sources = new WeakMap<Link, Source>();

function aimerOf(runtime: CellRuntime, { space, id, scope, aimedBy }: Source): Address["aimedBy"] {
  if (aimedBy === "any writer" || isReservedId(id) || patternNameOf(runtime, space, id)) {
    return aimedBy;
  }
  return scope === "space" ? "any writer" : "the sender";
}

/**
 * The address that a link leads to. If any writer could have set the link, the server follows it
 * only to documents that such a writer could read too.
 */
export function followed(runtime: CellRuntime, from: Source, to: Address): Address {
  if (!runtime.storage.serves) return to;
  const aimedBy = aimerOf(runtime, from);
  if (aimedBy !== "any writer" || (to.space === from.space && to.scope === "space")) {
    return { ...to, aimedBy };
  }
  throw new AuthorizationError(
    `Any writer can change a link on the way to ${quote(to.id)}, ` +
      `so the server follows it only to shared documents in the same space`,
    { code: "served", space: from.space },
  );
}

/** As `followed`, for a link that pattern code holds. */
export function followedValue(runtime: CellRuntime, link: Link): Address {
  const from = sources.get(link);
  return from ? followed(runtime, from, addressOf(link)) : addressOf(link);
}

/**
 * Records where the links in `value` were read. Pass each value that pattern code reads through
 * this function.
 */
export function withLinksNoted<T>(runtime: CellRuntime, from: Source, value: T): T {
  if (!runtime.storage.serves || typeof value !== "object" || !aimerOf(runtime, from)) return value;
  const note = (part: unknown) => {
    if (isLink(part)) sources.set(part, from);
    else if (typeof part === "object" && part) Object.values(part).forEach(note);
  };
  // Copy the value, since the same objects may also be read through trusted links.
  const own = from.aimedBy ? deepFreeze(structuredClone(value)) : value;
  note(own);
  return own;
}

/**
 * Checks a write through a link. A client can aim a link anywhere, and a served handler writes with
 * the server's rights. So the handler may write only shared documents that belong to no piece, and,
 * if handlers stored every link on the way, pieces of its own pattern.
 */
export function checkLinkedWrite({ runtime, space, piece }: Origin, target: Address): void {
  if (!runtime.storage.serves) return;
  const id = pieceOfItem(target.id) ?? target.id;
  const pattern = patternNameOf(runtime, target.space, id);
  // A private document could later become a piece's `user` or `session` state.
  const allowed = pattern
    ? !!piece && !target.aimedBy && pattern === patternNameOf(runtime, space!, piece.id)
    : target.scope === "space" && !isReservedId(target.id);
  // The target must still not be a piece when the write commits.
  if (!pattern) currentReader(runtime).depend(target.space, target.name, []);
  if (allowed) return;
  throw new AuthorizationError(
    `A handler can't write ${quote(target.id)} through a link, ` +
      `since that is not its own pattern's, or a client set the link: call a handler, with at()`,
    { code: "served", space: target.space },
  );
}
