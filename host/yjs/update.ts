// One Yjs update, in the library's first encoding.
import * as Y from "yjs";
import { messageOf, quote, ValidationError } from "../../protocol/errors/errors.ts";
import type { Json } from "../../protocol/json/json.ts";
import { fromBase64 } from "../../protocol/platform/platform.ts";
import { Decoder } from "./decoder.ts";
import { type IdRanges, idsOf, includes, normalised, sizeOf } from "./id_ranges.ts";

type Decoded = ReturnType<typeof Y.decodeUpdate>;

/** What a key costs a loader beyond its update, in characters. */
const KEY_WEIGHT = 32;

/** `Y.mergeUpdates` takes time with the square of the number of updates that it is given. */
const MERGE_WIDTH = 16;

const NO_IDS: IdRanges = new Map();

/** An update under its key in a stored text. It is checked when it is made. */
export class StoredUpdate {
  readonly key: string;
  readonly value: Json;
  /** The characters that it takes in the document. */
  readonly size: number;
  /** The length of all that it deletes. */
  readonly deleted: number = 0;
  readonly insertedIds: IdRanges = NO_IDS;
  readonly deletedIds: IdRanges = NO_IDS;
  /** Set if it is malformed. It is then applied nowhere. */
  error: ValidationError | undefined;
  #isDecoded = false;
  /** Kept from the check until they are first used, which for most updates is the only time. */
  #bytes: Uint8Array | undefined;

  constructor(key: string, value: Json) {
    this.key = key;
    this.value = value;
    this.size = KEY_WEIGHT + (typeof value === "string" ? value : JSON.stringify(value)).length;
    try {
      if (typeof value !== "string") throw new Error("it is not a string");
      const { structs, ds } = Y.decodeUpdateV2(this.#bytes = fromBase64(value), Decoder);
      structs.forEach(checkStruct);
      for (const ranges of ds.clients.values()) {
        for (const { clock, len } of ranges) checkRange(clock, len);
      }
      if (structs.length > 0) this.insertedIds = idsOf(structs);
      if (ds.clients.size > 0) this.deletedIds = normalised(ds);
      this.deleted = sizeOf(this.deletedIds);
      this.#isDecoded = true;
    } catch (cause) {
      this.reject(cause);
    }
  }

  bytes(): Uint8Array {
    const bytes = this.#bytes ?? fromBase64(this.value as string);
    this.#bytes = undefined;
    return bytes;
  }

  /** Whether it inserts and deletes all the ids that `other` does. */
  covers(other: StoredUpdate): boolean {
    return includes(this.insertedIds, other.insertedIds) &&
      includes(this.deletedIds, other.deletedIds);
  }

  /** Forgets an error that came from applying it. */
  retry(): void {
    if (this.#isDecoded) this.error = undefined;
  }

  reject(cause: unknown): void {
    const message = `The text's update ${quote(this.key)} is malformed: ${messageOf(cause)}`;
    this.error = new ValidationError(message, { code: "update", path: ["updates", this.key] });
  }
}

function checkRange(clock: number, length: number): void {
  if (length > 0 && Number.isSafeInteger(clock + length)) return;
  throw new Error("it has a range that is empty or too large");
}

/**
 * Yjs would throw on these only once it had changed the document, and perhaps not before it was
 * applying someone else's update.
 */
function checkStruct(struct: Decoded["structs"][number]): void {
  const { client, clock } = struct.id;
  checkRange(clock, struct.length);
  if (!(struct instanceof Y.Item)) return;
  const isLater = (id: unknown) => id instanceof Y.ID && id.client === client && id.clock >= clock;
  if (isLater(struct.origin) || isLater(struct.rightOrigin) || isLater(struct.parent)) {
    throw new Error("an item refers to one that its author had not made yet");
  }
}

/** One update with the effect of all. Deleted text is still in it. */
export function mergeUpdates(updates: Uint8Array[]): Uint8Array {
  if (updates.length <= MERGE_WIDTH) return Y.mergeUpdates(updates);
  const groups: Uint8Array[] = [];
  for (let i = 0; i < updates.length; i += MERGE_WIDTH) {
    groups.push(Y.mergeUpdates(updates.slice(i, i + MERGE_WIDTH)));
  }
  return mergeUpdates(groups);
}

/** The text that an update inserts and does not delete again, with a line break between places. */
export function textInsertedBy(update: Uint8Array): string {
  const { structs, ds } = Y.decodeUpdate(update);
  const runs: string[] = [];
  let last: Y.ID | undefined;
  for (const item of structs) {
    if (!(item instanceof Y.Item)) continue;
    if (!last || !Y.compareIDs(item.origin, last)) runs.push("");
    last = item.lastId;
    if (!(item.content instanceof Y.ContentString)) continue;
    const { client, clock } = item.id;
    const isKept = (_: string, i: number) => !Y.isDeleted(ds, Y.createID(client, clock + i));
    runs[runs.length - 1] += item.content.str.split("").filter(isKept).join("");
  }
  return runs.filter(Boolean).join("\n");
}
