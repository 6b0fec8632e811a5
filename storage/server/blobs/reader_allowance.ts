// What principals who may only read can upload to a space, each and together.
import { LimitError, overLimit } from "../../../protocol/errors/errors.ts";
import type { DID } from "../../../protocol/identity/did.ts";
import type { Patch } from "../../../protocol/json/patch.ts";
import type { Space } from "../cache/space.ts";
import type { Context } from "../rounds/context.ts";
import { loadValues, patchFor } from "./blob_record.ts";

/** What a reader is charged for a blob besides its content: more than its row and its record can take. */
export const READER_OVERHEAD = 8 * 2 ** 10;
/** The part of `spaceBytes` that all readers' blobs may take. */
const READERS_SHARE = 1 / 4;
/** The part of `spaceBytes` that a reader's upload must leave free. */
const KEPT_FOR_WRITERS = 1 / 8;

const ALL_READERS = "!reader blobs";
const totalKeys = (reader: DID): string[] => [`${ALL_READERS} ${reader}`, ALL_READERS];

/** The bytes of unfinished uploads to a space. */
export interface Arriving {
  readonly fromReader: number;
  readonly fromReaders: number;
  readonly fromAll: number;
}

/** Throws if a reader's uploads, with those that are `arriving`, would pass a limit. */
export async function checkAllowance(
  context: Context,
  space: Space,
  { reader, arriving }: { reader: DID; arriving: Arriving },
): Promise<void> {
  const { readerBlobBytes, spaceBytes } = context.settings.limits;
  const [own = 0, all = 0] = await loadValues<number>(context, space, totalKeys(reader));
  if (own + arriving.fromReader + READER_OVERHEAD > readerBlobBytes) {
    throw overLimit("What this reader has uploaded", "readerBlobBytes", readerBlobBytes);
  }
  if (all + arriving.fromReaders + READER_OVERHEAD > spaceBytes * READERS_SHARE) {
    throw new LimitError(
      `Readers' uploads may take a quarter of a space, and spaceBytes is ${spaceBytes}`,
      { code: "spaceBytes", max: spaceBytes },
    );
  }
  const needed = arriving.fromAll + READER_OVERHEAD + spaceBytes * KEPT_FOR_WRITERS;
  await context.quota.load(space, needed);
  context.quota.check(space, { bytes: space.bytes + needed });
}

/** The writes that charge a reader for a blob of `size` bytes, or with the `sign` -1 refund that. */
export async function chargeWrites(
  context: Context,
  space: Space,
  { reader, size, sign }: { reader: DID; size: number; sign: 1 | -1 },
): Promise<[key: string, patch: Patch][]> {
  const keys = totalKeys(reader);
  const totals = await loadValues<number>(context, space, keys);
  return keys.map((key, i) => [key, patchFor((totals[i] ?? 0) + sign * (size + READER_OVERHEAD))]);
}
