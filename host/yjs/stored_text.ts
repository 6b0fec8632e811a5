// A text as it is stored: `{ updates: { [key]: base64 } }`. A key is its tier's letter, the name of
// the binding that wrote it (for an edit, with the number of its `Y.Doc`), a dot and a number. Any other
// key counts as an edit's.
import * as Y from "yjs";
import { ValidationError } from "../../protocol/errors/errors.ts";
import { isJsonObject, type Json, type JsonObject } from "../../protocol/json/json.ts";
import { Decoder } from "./decoder.ts";
import { mergeUpdates, type StoredUpdate } from "./update.ts";

export const UPDATES = "updates";

/** One edit, many edits merged, or the whole text without what was deleted. */
export type Tier = "edit" | "merged" | "whole";

const LETTERS: Record<Tier, string> = { edit: "e", merged: "m", whole: "w" };

export function keyOf(tier: Tier, author: string, number: number): string {
  return `${LETTERS[tier]}${author}.${number.toString(36)}`;
}

/** An edit's key, taken apart. The edits of one `Y.Doc` are a series. */
export function partsOf(key: string): { series: string; number: number } {
  const dot = key.lastIndexOf(".");
  return { series: key.slice(1, dot), number: parseInt(key.slice(dot + 1), 36) };
}

export function tierOf(key: string): Tier {
  return key[0] === LETTERS.whole ? "whole" : key[0] === LETTERS.merged ? "merged" : "edit";
}

export function isBy(author: string, key: string): boolean {
  return key.startsWith(author, 1);
}

/** The updates in a document's value. An absent document has none. Throws if it is not a text. */
export function updatesIn(value: Json | undefined): JsonObject {
  if (value === undefined) return {};
  if (isJsonObject(value) && isJsonObject(value[UPDATES])) return value[UPDATES];
  throw new ValidationError(`The document is not a text: it has no object "${UPDATES}"`, {
    code: "text",
  });
}

/**
 * The sound updates, with the higher tiers first. That is the order in which they were made, and Yjs
 * is slow with updates that come before those that they build on.
 */
export function inOrder(updates: Iterable<StoredUpdate>): StoredUpdate[] {
  const tiers: Record<Tier, StoredUpdate[]> = { whole: [], merged: [], edit: [] };
  for (const update of updates) if (!update.error) tiers[tierOf(update.key)].push(update);
  return tiers.whole.concat(tiers.merged, tiers.edit);
}

/** Applies updates in one transaction. If one throws, it is returned, and `doc` can't be trusted. */
export function applyUpdates(
  doc: Y.Doc,
  updates: readonly StoredUpdate[],
  origin?: unknown,
): [update: StoredUpdate, cause: unknown] | undefined {
  let failure: [StoredUpdate, unknown] | undefined;
  const apply = () => {
    for (const update of updates) {
      try {
        Y.applyUpdateV2(doc, update.bytes(), origin, Decoder);
      } catch (cause) {
        failure = [update, cause];
        return;
      }
    }
  };
  try {
    Y.transact(doc, apply, origin, false);
  } catch (error) {
    // What is thrown as the transaction ends comes from the app's observers.
    if (!failure) console.error("Postern: an observer of a text threw", error);
  }
  return failure;
}

/** A new document with these updates. One that throws is marked as malformed, and left out. */
export function docOf(updates: readonly StoredUpdate[]): Y.Doc {
  // Whether an update throws depends on the others, which may have changed.
  for (const update of updates) update.retry();
  for (;;) {
    const doc = new Y.Doc();
    const failure = applyUpdates(doc, inOrder(updates));
    if (!failure) return doc;
    failure[0].reject(failure[1]);
  }
}

/** One update that takes the place of `updates` in a higher tier. */
export function compacted(tier: Tier, updates: readonly StoredUpdate[]): Uint8Array {
  return tier === "whole"
    ? Y.encodeStateAsUpdate(docOf(updates))
    : mergeUpdates(inOrder(updates).map((update) => update.bytes()));
}
