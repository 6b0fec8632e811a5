import { wordsIn } from "./words.ts";

/** A letter of a script without spaces. An item's word may end before or after any of them. */
const UNSPACED =
  /[\p{scx=Han}\p{scx=Hira}\p{scx=Kana}\p{sc=Thai}\p{sc=Laoo}\p{sc=Khmr}\p{sc=Mymr}]/gu;
/** A piece that must be a whole word is tried up to this many letters. */
const LONGEST_WHOLE = 32;
/** So many places to cut a run count as a word of the search, if the run has fewer words than that. */
const CUTS_PER_WORD = 8;

/** A stretch of a run, which an item must have as a word, or as the start of one. */
export interface Piece {
  readonly text: string;
  /** Where in the run it ends. */
  readonly end: number;
  readonly isPrefix: boolean;
}

/**
 * A run of letters and digits in a search's text. The segmenter may split half-typed text otherwise than
 * it split the item's. So an item matches if the run can be cut, in any way, into pieces that it has. The
 * last piece need only start a word, and so does one that the segmenter takes for a word.
 */
export class TypedRun {
  readonly text: string;
  /** Where a piece may start, in order. */
  readonly starts: readonly number[];
  /** Where the segmenter's words start. */
  readonly #words: readonly number[];

  /** `text` is one of `runsOf`. */
  constructor(text: string) {
    this.text = text;
    let end = 0;
    this.#words = wordsIn(text).map(({ length }) => (end += length) - length);
    const starts = new Set(this.#words);
    for (const { index, 0: letter } of text.matchAll(UNSPACED)) {
      starts.add(index).add(index + letter.length);
    }
    starts.delete(text.length);
    this.starts = [...starts].sort((a, b) => a - b);
  }

  /** How many words it counts as, towards the limit of a search. */
  get weight(): number {
    return Math.max(this.#words.length, Math.ceil(this.starts.length / CUTS_PER_WORD));
  }

  /** The pieces that start at `starts[i]` and need only start a word. */
  prefixesFrom(i: number): Piece[] {
    const word = this.#words.indexOf(this.starts[i]);
    const ends = word < 0 ? [] : this.#words.slice(word + 1, word + 2);
    return [this.text.length, ...ends].map((end) => this.#piece(i, end, true));
  }

  /** All the pieces that start at `starts[i]`. */
  piecesFrom(i: number): Piece[] {
    const ends = this.starts.slice(i + 1, i + 1 + LONGEST_WHOLE);
    return [...this.prefixesFrom(i), ...ends.map((end) => this.#piece(i, end, false))];
  }

  /** Whether it can be cut into pieces that all pass a test. */
  isMadeOf(has: (piece: Piece) => boolean): boolean {
    const { text, starts } = this;
    if (starts.length === 1) return has({ text, end: text.length, isPrefix: true });
    const reached = new Set([0]);
    for (const [i, start] of starts.entries()) {
      for (const piece of reached.has(start) ? this.piecesFrom(i) : []) {
        if (reached.has(piece.end) || !has(piece)) continue;
        if (piece.end === text.length) return true;
        reached.add(piece.end);
      }
    }
    return false;
  }

  #piece(i: number, end: number, isPrefix: boolean): Piece {
    return { text: this.text.slice(this.starts[i], end), end, isPrefix };
  }
}
