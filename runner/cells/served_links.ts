// The server acts for one principal on links that another may have written. These are its limits.
import { AuthorizationError, quote } from "../../protocol/errors/errors.ts";
import { deepFreeze } from "../../protocol/json/json.ts";
import { isLink, type Link } from "../../protocol/document/link.ts";
import { isReservedId } from "../../protocol/pieces/pieces.ts";
import { pieceOfItem } from "../../protocol/query/items.ts";
import type { Origin } from "./frame.ts";
import { type Address, addressOf, currentReader, patternNameOf } from "./address.ts";
import type { CellRuntime } from "./cell_runtime.ts";

type Source = Pick<Address, "space" | "id" | "scope" | "aimedBy">;

/** Where each link that pattern code has read as a value was, if a client could have put it there. */
const sources = new WeakMap<Link, Source>();

function aimerOf(runtime: CellRuntime, { space, id, scope, aimedBy }: Source): Address["aimedBy"] {
  if (aimedBy === "any writer" || isReservedId(id) || patternNameOf(runtime, space, id)) {
    return aimedBy;
  }
  return scope === "space" ? "any writer" : "the sender";
}

/** Where a link leads. From one that any writer could set, the server goes only where they could read too. */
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

/** Pass each value that pattern code reads through this. */
export function withLinksNoted<T>(runtime: CellRuntime, from: Source, value: T): T {
  if (!runtime.storage.serves || typeof value !== "object" || !aimerOf(runtime, from)) return value;
  const note = (part: unknown) => {
    if (isLink(part)) sources.set(part, from);
    else if (typeof part === "object" && part) Object.values(part).forEach(note);
  };
  // The same objects may also be read by a way that can be trusted.
  const own = from.aimedBy ? deepFreeze(structuredClone(value)) : value;
  note(own);
  return own;
}

/**
 * A client can aim a link anywhere, and a served handler writes with the server's rights. So through a
 * link it writes only shared documents that belong to no piece, and, if handlers stored every link on the
 * way, its own pattern's pieces.
 */
export function checkLinkedWrite({ runtime, space, piece }: Origin, target: Address): void {
  if (!runtime.storage.serves) return;
  const id = pieceOfItem(target.id) ?? target.id;
  const pattern = patternNameOf(runtime, target.space, id);
  // A private document could later become a piece's `user` or `session` state.
  const allowed = pattern
    ? !!piece && !target.aimedBy && pattern === patternNameOf(runtime, space!, piece.id)
    : target.scope === "space" && !isReservedId(target.id);
  // It must still be no piece when the write commits.
  if (!pattern) currentReader(runtime).depend(target.space, target.name, []);
  if (allowed) return;
  throw new AuthorizationError(
    `A handler can't write ${quote(target.id)} through a link, ` +
      `since that is not its own pattern's, or a client set the link: call a handler, with at()`,
    { code: "served", space: target.space },
  );
}
