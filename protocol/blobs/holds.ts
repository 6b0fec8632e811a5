// How a piece holds blobs, and how it says who may upload for it.
import { type DocumentName, viewName } from "../document/document_name.ts";
import { LimitError } from "../errors/errors.ts";
import { collectionName, pieceCollection } from "../query/items.ts";

/** How many times one piece holds one blob. It is an item of the piece, so it is guarded and exported as one. */
export type Hold = { readonly count: number };

const HOLDS = "$blobs";
const HOLD_NAME = /^:item:[^/]*:\$blobs\/([\da-f]{64})$/;

export function holdName(piece: string, hash: string): DocumentName {
  return collectionName(pieceCollection(piece, HOLDS)) + hash;
}

/** The hash of the blob that a document holds, if the document is a `Hold`. */
export function hashHeldBy(name: DocumentName): string | undefined {
  return name.includes(HOLDS) ? HOLD_NAME.exec(name)?.[1] : undefined;
}

/** The view that has a blob's size, or `null` while the space has no such blob. */
export function blobViewName(hash: string): DocumentName {
  return viewName("blob", hash);
}

/** Who may attach files to a piece, and how large. */
export type AttachmentRule = { readonly needs: "READ" | "WRITE"; readonly maxBytes?: number };

export function tooLargeToAttach(max: number): LimitError {
  return new LimitError(`The piece takes files of up to ${max} bytes`, { code: "maxBytes", max });
}

/** The output by which the server asks its runtime for a piece's `AttachmentRule`. */
export const ATTACHMENT_RULE = "$attachments";
