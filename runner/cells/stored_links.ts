// A link in a principal's own documents leads anywhere. So a handler may store one there only if it
// could have followed it, or another member's link would gain that trust by being copied.
import { isLink, type Link } from "../../protocol/document/link.ts";
import { AuthorizationError, quote } from "../../protocol/errors/errors.ts";
import { MAX_NESTING } from "../../protocol/errors/limits.ts";
import { type Json, type Path, tooDeep } from "../../protocol/json/json.ts";
import { addressOf } from "./address.ts";
import type { CellRuntime } from "./cell_runtime.ts";
import { withLinks } from "./export_value.ts";
import { type Holder, holdersOf, isOwnPlace, leadsTo } from "./link_rule.ts";
import { Readable } from "./readable.ts";

/** The links that cells gave. The pattern chose where each leads, or checked it with `follow()`. */
const ofCells = new WeakSet<Link["$link"]>();

export function linkOfCell($link: Link["$link"]): Link<never> {
  ofCells.add($link);
  return { $link };
}

/** The links in a value that no cell gave. */
function looseLinks(value: unknown, found: Link[] = [], depth = 0): Link[] {
  if (typeof value !== "object" || value === null) return found;
  if (depth > MAX_NESTING) throw tooDeep();
  if (value instanceof Readable) {
    return "link" in value ? found : looseLinks(value.get(), found, depth);
  }
  if ("$link" in value && !ofCells.has(value.$link as Link["$link"])) {
    // The link as it was given is the one whose origin is known.
    const link = isLink(value) ? value : withLinks(value);
    if (isLink(link)) found.push(link);
  }
  for (const member of Object.values(value)) looseLinks(member, found, depth + 1);
  return found;
}

function keyOf(link: Link): string {
  const { space, name, path } = addressOf(link);
  return JSON.stringify([space, name, path]);
}

/**
 * Throws unless the running handler may store `value` at `place`. It may store again the links
 * that `document`, the one that it writes, has already.
 */
export function checkStoredLinks(
  runtime: CellRuntime,
  place: Holder & { readonly path?: Path },
  value: unknown,
  document?: () => Json | undefined,
): void {
  if (place.scope === "space" && place.space !== runtime.storage.principal) return;
  if (place.path?.includes("$link") && isOwnPlace(runtime, place)) {
    throw refusal("a part of a link", place);
  }
  let kept: Set<string> | undefined;
  for (const link of looseLinks(value)) {
    if (holdersOf(link).every((holder) => leadsTo(runtime, holder, addressOf(link)))) continue;
    kept ??= new Set(looseLinks(document?.()).map(keyOf));
    if (kept.has(keyOf(link)) || !isOwnPlace(runtime, place)) continue;
    throw refusal(`the link to ${quote(link.$link.id)}`, place);
  }
}

function refusal(what: string, { space }: Holder): AuthorizationError {
  return new AuthorizationError(
    `Another member could have chosen ${what}, and it would be trusted in your own documents: ` +
      `check where it leads, and store the cell that follow() gives`,
    { code: "link", space },
  );
}
