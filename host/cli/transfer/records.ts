// The lines of an export, read and checked. `docs/queries.md` describes them.
import { createHash, type Hash } from "node:crypto";
import { systemClock } from "../../../protocol/async/clock.ts";
import { parseHash } from "../../../protocol/input/blob_hash.ts";
import { type DID, parseDID } from "../../../protocol/identity/did.ts";
import {
  accessListName,
  type DocumentName,
  documentName,
} from "../../../protocol/document/document_name.ts";
import { messageOf, quote } from "../../../protocol/errors/errors.ts";
import { acceptJson, isJsonObject, type Json } from "../../../protocol/json/json.ts";
import { isLink } from "../../../protocol/document/link.ts";
import { checkOptions } from "../../../protocol/input/options.ts";
import { collectionName, itemDocumentId, orderedId } from "../../../protocol/query/items.ts";
import { badInput } from "../terminal/exit.ts";
import { parseJson } from "../terminal/input.ts";
import { word } from "../arguments/options.ts";
import type { LineFile } from "./lines.ts";

export const FORMAT = 1;

export interface Counts {
  readonly documents: number;
  readonly blobs: number;
}

export interface DocumentRecord {
  readonly line: number;
  readonly name: DocumentName;
  readonly value: Json;
  /** Of its line, in characters. */
  readonly length: number;
}

/** A blob is a run of these. */
export interface BlobPart {
  readonly line: number;
  readonly bytes: Uint8Array;
  readonly isLast: boolean;
}

type Fields = Readonly<Record<string, Json | undefined>>;

/** The records that a file has for `space`. Throws at the first line that is wrong, and names it. */
export function* recordsOf(file: LineFile, space: DID): Generator<DocumentRecord | BlobPart> {
  /** The space that the lines came from, between an export's first line and its last. */
  let origin: DID | undefined;
  let blob: { hash: string; size: number; sum: Hash } | undefined;

  function partOf(fields: Fields): Omit<BlobPart, "line"> {
    checkOptions(fields, ["blob", "offset", "data"], "a blob's line");
    const hash = parseHash(fields.blob as string);
    blob ??= { hash, size: 0, sum: createHash("sha256") };
    if (hash !== blob.hash) throw new Error(notWhole(blob.hash));
    if (fields.offset !== blob.size) throw new Error(`The offset must be ${blob.size}`);
    const bytes = Uint8Array.fromBase64(fields.data as string);
    blob.size += bytes.length;
    const isLast = blob.sum.update(bytes).copy().digest("hex") === hash;
    if (isLast) blob = undefined;
    return { bytes, isLast };
  }

  for (const [line, text] of file.lines()) {
    const fields = parseJson(text, file.name, line) as Fields;
    let record: DocumentRecord | BlobPart | undefined;
    try {
      if (!isJsonObject(fields)) throw new Error(`It must be an object: got ${quote(fields)}`);
      if ("blob" in fields) record = { line, ...partOf(fields) };
      else if (blob) throw new Error(notWhole(blob.hash));
      else if ("end" in fields) origin = undefined;
      else if ("postern" in fields) {
        if (origin) throw new Error("Another export starts before this one has ended");
        if (fields.postern !== FORMAT) throw new Error(`This release reads format ${FORMAT} only`);
        origin = parseDID(fields.space, "space");
      } else {
        if (origin && text.includes(origin)) relink(fields.value, { from: origin, to: space });
        record = { line, length: text.length, ...documentOf(fields, space) };
      }
    } catch (error) {
      throw badInput(`Line ${line} of ${file.name}: ${messageOf(error)}`);
    }
    if (record) yield record;
  }
  if (blob) throw badInput(`At the end of ${file.name}: ${notWhole(blob.hash)}`);
  if (origin) throw badInput(`The export in ${file.name} was cut short: it has no "end" line`);
}

const notWhole = (hash: string): string =>
  `The blob ${hash} is cut short, or does not match its hash`;

function documentOf(fields: Fields, space: DID): { name: DocumentName; value: Json } {
  checkOptions(fields, ["collection", "id", "scope", "value"], "a document's line");
  const { collection, value, id = collection === undefined ? undefined : orderedId(systemClock) } =
    fields;
  const scope = word(`${fields.scope ?? "space"}`);
  if (scope !== "space" && scope !== "user") throw new Error('A scope is "space" or "user"');
  if (value === undefined) throw new Error('It has no "value"');
  const name = documentName(
    collection === undefined
      ? id as string
      : itemDocumentId(collectionName(collection as string), id as string),
    scope,
  );
  if (name === accessListName(space)) throw new Error("An access list can't be imported");
  acceptJson(value, 0);
  return { name, value };
}

/** Turns the links within the exported space into links within the new one, in place. */
function relink(value: unknown, spaces: { from: DID; to: DID }): void {
  const rest = [value];
  while (rest.length > 0) {
    const next = rest.pop();
    if (isLink(next) && next.$link.space === spaces.from) {
      Object.assign(next.$link, { space: spaces.to });
    }
    if (typeof next === "object" && next) {
      for (const member of Object.values(next)) rest.push(member);
    }
  }
}
