// How text is split into words. Punctuation always ends a word, because runtimes' segmenters disagree
// on "a.b", and keep "l'école" whole. `Intl.Segmenter` splits what is left, for scripts without spaces.
import { fold, isAscii } from "./fold.ts";
import { withKeystrokes } from "./keystrokes.ts";

const ASCII_RUNS = /[a-z0-9]+/g;
const RUNS = /[\p{L}\p{N}][\p{L}\p{N}\p{M}]*/gu;
/** The segmenter is slow, and keeps a run of Latin, Greek, Cyrillic and Korean letters and digits whole. */
const NEVER_SPLIT = /^[a-z0-9α-ωа-џㄱ-ㅣ]+$/;

/** Folding leaves these as separators, so a text that is cut at one keeps its words. */
const SEPARATOR = /[\s\p{P}]/u;
/** How far `wordBreakAfter` looks for a separator, and how much it then gives the segmenter. */
const LONGEST_RUN = 4_096;
const CONTEXT = 256;

let segmenter: Intl.Segmenter | undefined;

function segmentsOf(run: string): Intl.Segments {
  return (segmenter ??= new Intl.Segmenter("en", { granularity: "word" })).segment(run);
}

/** A text as a search compares it. */
export function searchForm(text: string): string {
  return withKeystrokes(fold(text));
}

/** The runs of letters and digits in a text's `searchForm`. */
export function runsOf(text: string): string[] {
  const form = searchForm(text);
  return form.match(isAscii(form) ? ASCII_RUNS : RUNS) ?? [];
}

/** The words that one of those runs is made of. */
export function wordsIn(run: string): string[] {
  return NEVER_SPLIT.test(run) ? [run] : Array.from(segmentsOf(run), ({ segment }) => segment);
}

/** The words of a text, in order and in their `searchForm`. */
export function wordsOf(text: string): string[] {
  const runs = runsOf(text);
  if (isAscii(text)) return runs;
  const words: string[] = [];
  for (const run of runs) for (const word of wordsIn(run)) words.push(word);
  return words;
}

/** A place from `from` on where `text` can be cut. Only a word of thousands of letters is split by it. */
export function wordBreakAfter(text: string, from: number): number {
  if (from === 0) return 0;
  const end = from + LONGEST_RUN;
  const separator = text.slice(from, end).search(SEPARATOR);
  if (separator >= 0) return from + separator;
  if (end >= text.length) return text.length;
  const { index } = segmentsOf(text.slice(end - CONTEXT, end + CONTEXT)).containing(CONTEXT)!;
  return end - CONTEXT + index;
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
