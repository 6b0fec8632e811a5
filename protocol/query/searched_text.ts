// The text that a search reads in an item. It comes in short parts, so that a long one can be indexed
// in steps, and tested without splitting all of it into words.
import { type FieldPath, type Subject, valueAt } from "./field.ts";
import { fold } from "./fold.ts";
import { hasPrefix, separated, wordBreakAfter } from "./words.ts";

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

/** Returns a test of whether a word of the text starts with a prefix, which is a folded word itself. */
export function prefixTest(texts: Iterable<string>): (prefix: string) => boolean {
  const parts = Array.from(texts, (text) => ({ text, folded: "", words: "" }));
  return (prefix) =>
    parts.some((part) =>
      (part.folded ||= fold(part.text)).includes(prefix) &&
      hasPrefix(part.words ||= separated(part.text), prefix)
    );
}
