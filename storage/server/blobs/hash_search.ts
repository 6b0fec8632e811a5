const HASH_LENGTH = 64;
/** So many hex digits make a small integer, which is much cheaper to look up than a string. */
const PREFIX_LENGTH = 7;
const PREFIX_MASK = 16 ** PREFIX_LENGTH - 1;
/** A bounded repeat, since a regular expression takes stack for the length of what it matches. */
const HEX_RUN = /[\da-f]{64,4096}/gi;

const digitAt = (hex: string, i: number): number => {
  const code = hex.charCodeAt(i);
  return code <= 57 ? code - 48 : code - 87;
};

/** Hashes that no text has named so far. A hash counts anywhere in a text, in either letter case. */
export class HashSearch {
  /** A hash that crosses from one part of a text to the next is whole if the parts overlap by this. */
  static readonly OVERLAP = HASH_LENGTH - 1;
  readonly unnamed: Set<string> = new Set();
  readonly #prefixes = new Set<number>();

  add(hash: string): void {
    this.unnamed.add(hash);
    this.#prefixes.add(parseInt(hash.slice(0, PREFIX_LENGTH), 16));
  }

  /** Takes the hashes that `text` names out of `unnamed`. */
  read(text: string): void {
    HEX_RUN.lastIndex = 0;
    for (let match; (match = HEX_RUN.exec(text));) {
      this.#readRun(match[0].toLowerCase());
      HEX_RUN.lastIndex -= HashSearch.OVERLAP;
    }
  }

  /** A hash may have hex digits beside it, as in `%2F` and a hash. */
  #readRun(hex: string): void {
    let prefix = parseInt(hex.slice(0, PREFIX_LENGTH - 1), 16);
    for (let start = 0; start + HASH_LENGTH <= hex.length; start++) {
      prefix = (prefix << 4 | digitAt(hex, start + PREFIX_LENGTH - 1)) & PREFIX_MASK;
      if (this.#prefixes.has(prefix)) this.unnamed.delete(hex.slice(start, start + HASH_LENGTH));
    }
  }
}
