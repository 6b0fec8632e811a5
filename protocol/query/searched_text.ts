// The text that a search reads in an item. It comes in short parts, so that a long one can be indexed
// in steps, and tested without splitting all of it into words.
import { type FieldPath, type Subject, valueAt } from "./field.ts";
import type { Piece } from "./typed_run.ts";
import { hasPrefix, searchForm, separated, wordBreakAfter } from "./words.ts";

/** A part ends with the first word that takes it to this many characters. */
export const PART_LENGTH = 4_096;

/** The strings of an item's fields, and those in their arrays. It yields at least one part. */
export function* searchedParts(item: Subject, paths: readonly FieldPath[]): Generator<string> {
  let part = "";
  for (const path of paths) {
    const value = valueAt(item, path);
    for (const member of Array.isArray(value) ? value : [value]) {
      // Any other member counts as a space, so that a part stands for a bounded amount of work.
      const text = typeof member === "string" ? member : "";
      let from = 0;
      while (part.length + text.length - from > PART_LENGTH) {
        const to = wordBreakAfter(text, from + Math.max(0, PART_LENGTH - part.length));
        yield part + text.slice(from, to);
        [part, from] = ["", to];
      }
      part += `${text.slice(from)} `;
    }
  }
  yield part;
}

/** Returns a test of whether a text has a piece. It splits a part into words only if it may have to. */
export function pieceTest(texts: Iterable<string>): (piece: Piece) => boolean {
  const parts = Array.from(texts, (text) => ({ text, form: "", words: "" }));
  type Part = typeof parts[number];
  const includes = (part: Part, text: string) =>
    (part.form ||= searchForm(part.text)).includes(text);
  const wordsOf = (part: Part) => part.words ||= separated(part.text);
  let whole: Set<string> | undefined;
  return ({ text, isPrefix }) => {
    if (isPrefix) {
      return parts.some((part) => includes(part, text) && hasPrefix(wordsOf(part), text));
    }
    if (!whole && !parts.some((part) => includes(part, text))) return false;
    whole ??= new Set(parts.flatMap((part) => wordsOf(part).split(/[^a-z0-9\x80-\uffff]+/)));
    return whole.has(text);
  };
}
