// Reading a place: through links, across spaces, and under the schema of the piece that it is in.
import type { DID } from "../../protocol/identity/did.ts";
import {
  type DocumentName,
  documentName,
  type Scope,
} from "../../protocol/document/document_name.ts";
import { type DocumentView, Draft } from "../../protocol/json/draft.ts";
import { ValidationError } from "../../protocol/errors/errors.ts";
import { type Json, memberOf, type Path, valueAt } from "../../protocol/json/json.ts";
import { isLink, type Link } from "../../protocol/document/link.ts";
import { PIECE_INDEX } from "../../protocol/pieces/pieces.ts";
import { itemOf } from "../../protocol/query/items.ts";
import { parse } from "../../protocol/schema/parse.ts";
import type { Schema } from "../../protocol/schema/parts.ts";
import { partAround, readThrough } from "../../protocol/schema/paths.ts";
import { currentFrame } from "./frame.ts";
import { followed } from "./served_links.ts";
import type { Runtime } from "../runtime.ts";

/** How the running code sees documents: a computation by depending on them, a handler in its commit. */
export interface Reader {
  /** `undefined` while the document is loading, and if it is denied. */
  view(space: DID, name: DocumentName): DocumentView | undefined;
  /** Notes that the result depends on a place. */
  depend(space: DID, name: DocumentName, path: Path): void;
}

export interface Address {
  readonly space: DID;
  readonly id: string;
  readonly scope: Scope;
  readonly name: DocumentName;
  readonly path: Path;
  /** The document's schema, `null` if it has none, and `undefined` if that must be looked up. */
  readonly schema?: Schema | null;
  /** On the server, who could have set a link on the way here without a handler. */
  readonly aimedBy?: "any writer" | "the sender";
}

/** The space of a piece whose `inSpace` name is not resolved yet. Nothing can be read in it. */
export const UNRESOLVED: DID = "did:postern:unresolved";

const MAX_HOPS = 32;

export function currentReader(runtime: Runtime): Reader {
  const frame = currentFrame();
  return frame && frame.kind !== "body" && frame.run || runtime.sources;
}

export function addressOf({ $link }: Link, below: Path = []): Address {
  const { space, id, scope = "space", path = [] } = $link;
  return { space, id, scope, name: documentName(id, scope), path: [...path, ...below] };
}

/** The name of a piece's pattern, `null` if there is no such piece, `undefined` if that is not known. */
export function patternNameOf(runtime: Runtime, space: DID, id: string): string | null | undefined {
  const reader = currentReader(runtime);
  const index = reader.view(space, PIECE_INDEX);
  // Not a condition of a handler's commit: every new piece in the space would conflict with it.
  if (reader === runtime.sources) reader.depend(space, PIECE_INDEX, [id]);
  const name = index?.peek([id]);
  return typeof name === "string" ? name : index && null;
}

/** Where an address leads, and the document there, if it can be read. */
export interface Resolved {
  readonly address: Address;
  readonly view?: DocumentView;
  readonly unwritten?: boolean;
}

/** Follows the links on the way to a place. With `toSlot`, a link at the place itself is left alone. */
export function resolve(runtime: Runtime, address: Address, toSlot = false): Resolved {
  const reader = currentReader(runtime);
  for (let hops = 0; hops < MAX_HOPS; hops++) {
    const { space, id, scope, name, path } = address;
    if (space === UNRESOLVED) return { address };
    const view = reader.view(space, name);
    if (address.schema === undefined) {
      const pattern = patternNameOf(runtime, space, id);
      if (pattern === undefined) return { address };
      address = {
        ...address,
        schema: pattern === null ? null : runtime.pieces.schemaOf(pattern, scope),
      };
    }
    if (!view) return { address };
    // A piece's state that has not been written yet is its schema's defaults.
    if (address.schema && view.peek([]) === undefined && !itemOf(name)) {
      return { address, view: new Draft({}), unwritten: true };
    }
    const found = linkAlong(view, address, toSlot ? path.length - 1 : path.length);
    if (!found) return { address, view };
    reader.depend(space, name, path.slice(0, found.depth));
    address = followed(runtime, address, addressOf(found.link, path.slice(found.depth)));
  }
  throw new ValidationError(`A chain of links is longer than ${MAX_HOPS}, or goes in a circle`, {
    code: "link",
  });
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
    // Only where the schema has a link. Otherwise any writer could aim another's handler elsewhere.
    const part = schema && partAround(schema, view, at);
    const link = part
      ? valueAt(parse(part.schema, view.at(part.path), part.path), at.slice(part.path.length))
      : view.at(at);
    if (isLink(link)) return { link, depth };
  }
}

/** The value at a resolved place. */
export function readResolved(runtime: Runtime, { address, view }: Resolved): Json | undefined {
  if (!view) return undefined;
  const { space, name, path, schema } = address;
  const part = schema && partAround(schema, view, path);
  currentReader(runtime).depend(space, name, part ? part.path : path);
  return part ? readThrough(part, view, path) : view.at(path);
}
