// What keeps a blob: its uploaders, and the pieces that hold it. Each blob's record is a document that no
// client can name, so it changes in the commits that change a hold.
import type { DID } from "../../../protocol/identity/did.ts";
import type { Json } from "../../../protocol/json/json.ts";
import type { Patch } from "../../../protocol/json/patch.ts";
import type { Space } from "../cache/space.ts";
import type { Context } from "../rounds/context.ts";

/** One principal's uploads of a blob that no piece has taken over. */
type Uploads = { readonly count: number; readonly asReader?: true };

export type BlobRecord = {
  /** By principal. A blob whose record lacks this, or that has no record, has an unknown uploader. */
  readonly uploads?: Readonly<Record<string, Uploads>>;
  /** How many pieces hold the blob. */
  readonly pieces?: number;
  readonly firstUploader?: DID;
  readonly lastUploadedAt?: number;
  /** The reader whose allowance the blob counts against. */
  readonly chargedTo?: DID;
};

/** Stands for the uploader of a blob that has no record. Nobody can take that upload back. */
const UNKNOWN = "";
/** Stands for the uploaders after `MOST_UPLOADERS`. They can't take their uploads back either. */
const LATER = "+";
/** The most uploaders that a record names, which bounds its size. */
const MOST_UPLOADERS = 16;

export const recordKey = (hash: string): string => `!blob ${hash}`;

function uploadsOf({ uploads }: BlobRecord): Readonly<Record<string, Uploads>> {
  return uploads ?? { [UNKNOWN]: { count: 1 } };
}

export function withUpload(
  record: BlobRecord,
  { principal, asReader, at }: { principal: DID; asReader: boolean; at: number },
): BlobRecord {
  const uploads = uploadsOf(record);
  const hasRoom = principal in uploads || Object.keys(uploads).length < MOST_UPLOADERS;
  const name = hasRoom ? principal : LATER;
  const earlier: Uploads = uploads[name] ?? { count: 0, asReader: true };
  const own: Uploads = {
    count: earlier.count + 1,
    ...asReader && earlier.asReader && { asReader },
  };
  return {
    // A reader's upload keeps a blob that a writer stored, so it is not free either.
    ...asReader && { chargedTo: principal },
    ...record,
    uploads: { ...uploads, [name]: own },
    lastUploadedAt: at,
  };
}

/** Whether a principal whom a record does not name may be one of its uploaders all the same. */
export function hasLaterUploaders(record: BlobRecord): boolean {
  return LATER in uploadsOf(record);
}

/** For a blob that no piece holds: ends a reader's charge if only writers' uploads keep it. */
export function withRefund(record: BlobRecord): BlobRecord {
  const { chargedTo: _, ...refunded } = record;
  return Object.values(uploadsOf(record)).some(({ asReader }) => asReader) ? record : refunded;
}

/** Takes away up to `count` of a principal's uploads. */
export function withoutUploads(record: BlobRecord, principal: DID, count = Infinity): BlobRecord {
  const { [principal]: own, ...others } = record.uploads ?? {};
  if (!own) return record;
  const left = own.count - count;
  return {
    ...record,
    uploads: left > 0 ? { ...others, [principal]: { ...own, count: left } } : others,
  };
}

/** Whether no piece holds a blob, and no uploader has it. */
export function isUnwanted(record: BlobRecord): boolean {
  return !record.pieces && Object.keys(uploadsOf(record)).length === 0;
}

/** Whether a blob is only there for pieces. A writer may have uploaded it for any use. */
export function isOnlyForPieces(record: BlobRecord): boolean {
  return Object.values(uploadsOf(record)).every(({ asReader }) => asReader);
}

/** The patch that stores a record or a total. One that says nothing takes no room. */
export function patchFor(value: BlobRecord | number): Patch {
  const isEmpty = typeof value === "number" ? value === 0 : !value.uploads && !value.pieces;
  return [isEmpty ? ["delete", []] : ["set", [], value as Json]];
}

/** Loads some of the server's own small documents, and returns their values. Call it from a task. */
export async function loadValues<T>(
  { cache }: Context,
  space: Space,
  keys: readonly string[],
): Promise<(T | undefined)[]> {
  const documents = keys.map((key) => cache.document(space, key));
  await cache.loadHeads(documents, true);
  await cache.loadBodies(documents);
  return documents.map(({ draft }) => draft.peek([]) as T | undefined);
}

export async function loadRecords(
  context: Context,
  space: Space,
  hashes: readonly string[],
): Promise<BlobRecord[]> {
  const records = await loadValues<BlobRecord>(context, space, hashes.map(recordKey));
  return records.map((record) => record ?? {});
}
