import { isLink, type Link } from "../../protocol/document/link.ts";
import { AuthorizationError, quote } from "../../protocol/errors/errors.ts";
import { checkFunction } from "../../protocol/input/options.ts";
import { addressOf } from "../cells/address.ts";
import { DocumentCell } from "../cells/cell.ts";
import { runningFrame } from "../cells/frame.ts";
import { readResolved, resolve } from "../cells/resolve.ts";
import { misuse } from "../transaction/pattern_errors.ts";
import type { Cell } from "./types.ts";

/** Where a link points, with its defaults filled in. */
export type LinkTarget = Required<Link["$link"]>;

/** Says whether a link may be followed with the current principal's rights. */
export type LinkCheck = (target: LinkTarget) => boolean;

/**
 * The cell that a link points to, in any space and scope. Another member may have chosen the link,
 * so this throws an `AuthorizationError` unless `check` returns `true`.
 */
export function follow<T>(link: Link<T>, check: LinkCheck): Cell<T | undefined>;
/** The same for a cell that holds a link. Gives `undefined` while it holds none, or is loading. */
export function follow<T>(
  link: { readonly link: Link<Link<T>> } | Link<T> | undefined,
  check: LinkCheck,
): Cell<T | undefined> | undefined;
export function follow(given: unknown, check: LinkCheck): unknown {
  checkFunction(check, "follow");
  const { runtime } = runningFrame("follow()").origin;
  const link = given instanceof DocumentCell
    ? readResolved(runtime, resolve(runtime, given.address, "read", true))
    : given;
  if (!isLink(link)) {
    if (given === undefined || given instanceof DocumentCell) return undefined;
    throw misuse(`follow() needs a link, or a cell that holds one: got ${quote(given)}`);
  }
  const address = addressOf(link);
  const { space, id, scope, path } = address;
  if (check({ space, id, scope, path }) === true) {
    return new DocumentCell(runtime, { ...address, via: "follow" });
  }
  throw new AuthorizationError(`The check of follow() refused a link to ${quote(id)}`, {
    code: "link",
  });
}
