import type { DID } from "../../protocol/identity/did.ts";
import { levelViewName } from "../../protocol/access/access_views.ts";
import { quote } from "../../protocol/errors/errors.ts";
import { isLink, type Link } from "../../protocol/document/link.ts";
import { DocumentCell } from "./cell.ts";
import { misuse } from "../transaction/pattern_errors.ts";
import { followed, holdersOf } from "./link_rule.ts";
import { Readable } from "./readable.ts";
import { type Address, addressOf, currentReader, UNRESOLVED } from "./address.ts";
import { resolve, type Resolved } from "./resolve.ts";
import type { CellRuntime } from "./cell_runtime.ts";
import { originOf } from "./value_origins.ts";

function unwrap(target: unknown): unknown {
  return target instanceof Readable && !(target instanceof DocumentCell)
    ? unwrap(target.get())
    : target;
}

/** Where a link that the code holds as a value leads. */
function followedValue(runtime: CellRuntime, link: Link): Address {
  return holdersOf(link).reduce(
    (to: Address, holder) => followed(runtime, holder, to),
    addressOf(link),
  );
}

/** Where a cell or a link leads, after following the links that are there. */
export function locate(
  runtime: CellRuntime,
  given: unknown,
  builder: string,
): Resolved | undefined {
  const target = unwrap(given);
  if (target === undefined) return undefined;
  const address = target instanceof DocumentCell
    ? target.address
    : isLink(target) && followedValue(runtime, target);
  if (!address) {
    throw misuse(
      `${builder}() needs a cell, a link or an object read through a cell: got ${quote(target)}`,
    );
  }
  const resolved = resolve(runtime, address);
  const { space, name, path } = resolved.address;
  // A computation must run again if a link is stored here later. A handler needs only the present
  // value.
  const reader = currentReader(runtime);
  if (resolved.view && reader === runtime.sources) reader.depend(space, name, [...path, "$link"]);
  return resolved;
}

/** The space that a target's value lives in, or `undefined` while that is not known. */
export function spaceOfTarget(
  runtime: CellRuntime,
  args: readonly unknown[],
  builder: string,
): DID | undefined {
  if (args.length === 0) {
    throw misuse(`${builder}() needs a target: a cell in the space to ask about`);
  }
  const target = unwrap(args[0]);
  const byValue = typeof target === "object" && target && !(target instanceof Readable) &&
    !isLink(target);
  const origin = byValue ? originOf(target) : undefined;
  if (origin) return origin;
  const { address, view } = locate(runtime, target, builder) ?? {};
  if (!address || address.space === UNRESOLVED) return undefined;
  // The loading document probably holds no link, so start loading the principal's level there, which
  // is needed next.
  if (!view) currentReader(runtime).view(address.space, levelViewName(runtime.storage.principal));
  // A loading document may turn out to hold a link to another space. A denied document ends the
  // chain of links.
  return view || runtime.storage.spaceAccessError(address.space) ? address.space : undefined;
}
