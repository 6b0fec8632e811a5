// Where a cell points, and how the running code reads there.
import {
  type DocumentName,
  documentName,
  type Scope,
} from "../../protocol/document/document_name.ts";
import type { Link } from "../../protocol/document/link.ts";
import type { DID } from "../../protocol/identity/did.ts";
import type { Path } from "../../protocol/json/json.ts";
import { PIECE_INDEX } from "../../protocol/pieces/pieces.ts";
import type { Reader } from "../documents/reader.ts";
import type { DocumentSchema } from "./document_schema.ts";
import type { CellRuntime } from "./cell_runtime.ts";
import { currentFrame } from "./frame.ts";

export interface Address {
  readonly space: DID;
  readonly id: string;
  readonly scope: Scope;
  readonly name: DocumentName;
  readonly path: Path;
  /** The document's schema, `null` if it has none, and `undefined` if that must be looked up. */
  readonly schema?: DocumentSchema | null;
  /** Set if a link led here: by itself, or because the pattern checked it with `follow()`. */
  readonly via?: "link" | "follow";
}

/** The space of a piece whose `inSpace` name is not resolved yet. Nothing can be read in it. */
export const UNRESOLVED: DID = "did:postern:unresolved";

export function currentReader(runtime: CellRuntime): Reader {
  const frame = currentFrame();
  return frame && frame.kind !== "body" && frame.run || runtime.sources;
}

export function addressOf({ $link }: Link, below: Path = []): Address {
  const { space, id, scope = "space", path = [] } = $link;
  return { space, id, scope, name: documentName(id, scope), path: [...path, ...below] };
}

/** The name of a piece's pattern, `null` if there is no such piece, `undefined` if that is not known. */
export function patternNameOf(
  runtime: CellRuntime,
  space: DID,
  id: string,
): string | null | undefined {
  const reader = currentReader(runtime);
  const index = reader.view(space, PIECE_INDEX);
  // A handler does not depend on the index, or every new piece in the space would conflict with its
  // commit.
  if (reader === runtime.sources) reader.depend(space, PIECE_INDEX, [id]);
  const name = index?.peek([id]);
  return typeof name === "string" ? name : index && null;
}
