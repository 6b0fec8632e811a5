// Reading at an address: through links, across spaces, and under the schema of the piece that it is in.
import { isLink, type Link } from "../../protocol/document/link.ts";
import { ValidationError } from "../../protocol/errors/errors.ts";
import { type DocumentView, Draft } from "../../protocol/json/draft.ts";
import { type Json, memberOf } from "../../protocol/json/json.ts";
import { pieceOfDocument } from "../../protocol/pieces/piece_data.ts";
import { itemOf, pieceOfItem } from "../../protocol/query/items.ts";
import type { PathUse } from "../../protocol/transaction/index_tracker.ts";
import type { CellRuntime } from "./cell_runtime.ts";
import { type Address, addressOf, currentReader, patternNameOf, UNRESOLVED } from "./address.ts";
import type { DocumentSchema } from "./document_schema.ts";
import { currentFrame } from "./frame.ts";
import { followed } from "./link_rule.ts";

const MAX_HOPS = 32;
/** For other uses a whole document is not migrated, so one whose migration fails can be replaced. */
const NEEDS_CONTENT: readonly PathUse[] = ["read", "update", "push", "increment"];

/** Where an address leads, and the document there at its schema's version, if it can be read. */
export interface Resolved {
  readonly address: Address;
  readonly view?: DocumentView;
  readonly unwritten?: boolean;
}

/** Follows the links on the way to an address. With `toSlot`, a link at the address itself is left alone. */
export function resolve(
  runtime: CellRuntime,
  address: Address,
  use: PathUse = "look",
  toSlot = false,
): Resolved {
  const reader = currentReader(runtime);
  let holder: Address | undefined;
  for (let hops = 0; hops < MAX_HOPS; hops++) {
    const { space, id, scope, name } = address;
    if (space === UNRESOLVED) return { address };
    const stored = reader.view(space, name);
    if (address.schema === undefined) {
      const pattern = patternNameOf(runtime, space, id);
      if (pattern === undefined) return { address };
      address = {
        ...address,
        schema: pattern === null
          ? itemSchemaOf(runtime, address, holder)
          : runtime.schemaOf(pattern, scope),
      };
    }
    if (!stored) return { address };
    const { schema } = address;
    // A piece's state that has not been written yet is its schema's defaults.
    if (schema && stored.peek([]) === undefined && !itemOf(name)) {
      return { address, view: new Draft({}), unwritten: true };
    }
    if (schema?.isOtherVersion(stored)) {
      if (address.path.length === 0 && !NEEDS_CONTENT.includes(use)) {
        if (use === "set") schema.refuseNewer(stored);
        return { address, view: stored };
      }
      // Any part of a migrated document may come from any part of the stored one.
      reader.depend(space, name, []);
    }
    const view = schema?.currentView(stored) ?? stored;
    const path = reader.follow?.(space, name, address.path, use, schema?.versioning) ??
      address.path;
    if (path !== address.path) address = { ...address, path };
    const found = linkAlong(view, address, toSlot ? path.length - 1 : path.length);
    if (!found) return { address, view };
    reader.depend(space, name, path.slice(0, found.depth));
    holder = address;
    address = followed(runtime, address, addressOf(found.link, path.slice(found.depth)));
  }
  throw new ValidationError(`A chain of links is longer than ${MAX_HOPS}, or goes in a circle`, {
    code: "link",
  });
}

/**
 * The versioned schema of an item that a link has led to. A piece's collection has the one that its
 * piece declares. A space's has that of the piece that holds the link, or else of the running piece.
 */
function itemSchemaOf(
  runtime: CellRuntime,
  { space, id, name }: Address,
  holder: Address | undefined,
): DocumentSchema | null {
  const collection = itemOf(name)?.collection;
  if (!collection) return null;
  const origin = currentFrame()?.origin;
  const declaredBy = (piece: string | undefined) =>
    piece === undefined
      ? undefined
      : origin?.space === space && origin.piece?.id === piece
      ? origin.piece.versioned?.get(collection)
      : runtime.versionedSchemaOf(space, piece, collection);
  const owner = pieceOfItem(id);
  if (owner !== undefined) return declaredBy(owner) ?? null;
  return declaredBy(holder?.space === space ? pieceOfDocument(holder.id) : undefined) ??
    declaredBy(origin?.space === space ? origin.piece?.id : undefined) ?? null;
}

function linkAlong(
  view: DocumentView,
  { path, schema }: Address,
  deepest: number,
): { link: Link; depth: number } | undefined {
  let node = view.peek([]);
  for (
    let depth = 0;
    depth <= deepest && node !== undefined;
    node = memberOf(node, path[depth++])
  ) {
    if (!isLink(node)) continue;
    const at = path.slice(0, depth);
    // Follow a link only where the schema allows one. Otherwise any writer could redirect another
    // principal's handler.
    const link = schema ? schema.parseLink(view, at) : view.at(at);
    if (isLink(link)) return { link, depth };
  }
}

/** The value at a resolved address. */
export function readResolved(runtime: CellRuntime, { address, view }: Resolved): Json | undefined {
  if (!view) return undefined;
  const { space, name, path, schema } = address;
  const reader = currentReader(runtime);
  if (schema) return schema.read(view, path, (read) => reader.depend(space, name, read));
  reader.depend(space, name, path);
  return view.at(path);
}
