// How text is split into words. Punctuation always ends a word, because runtimes' segmenters disagree
// on "a.b", and keep "l'école" whole. `Intl.Segmenter` splits what is left, for scripts without spaces.
import { fold, isAscii } from "./fold.ts";

const ASCII_RUNS = /[a-z0-9]+/g;
const RUNS = /[\p{L}\p{N}][\p{L}\p{N}\p{M}]*/gu;
/** The segmenter is slow, and keeps a run of Latin, Greek and Cyrillic letters and digits whole. */
const NEVER_SPLIT = /^[a-z0-9α-ωа-џ]+$/;

let segmenter: Intl.Segmenter | undefined;

/** The folded words of a text, in order. */
export function wordsOf(text: string): string[] {
  const folded = fold(text);
  if (isAscii(folded)) return folded.match(ASCII_RUNS) ?? [];
  const words: string[] = [];
  for (const run of folded.match(RUNS) ?? []) {
    if (NEVER_SPLIT.test(run)) words.push(run);
    else {
      segmenter ??= new Intl.Segmenter("en", { granularity: "word" });
      for (const { segment } of segmenter.segment(run)) words.push(segment);
    }
  }
  return words;
}

/** A text in the form that `hasPrefix` takes: folded, with an ASCII separator between its words. */
export function separated(text: string): string {
  return isAscii(text) ? fold(text) : wordsOf(text).join(" ");
}

/** Whether a word of a `separated` text starts with `prefix`, which is a word itself. */
export function hasPrefix(text: string, prefix: string): boolean {
  for (let at = text.indexOf(prefix); at >= 0; at = text.indexOf(prefix, at + 1)) {
    if (at === 0 || !/[a-z0-9\x80-\uffff]/.test(text[at - 1])) return true;
  }
  return false;
}
