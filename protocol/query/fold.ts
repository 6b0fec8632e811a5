// Folding removes the differences of case and accent that people ignore when they search or sort.
// Stored indexes depend on it. It touches only blocks that were complete before any supported runtime
// was made, and Unicode never changes how an assigned letter decomposes, so all runtimes agree.

/** Latin, Greek, Cyrillic, Armenian, Hangul, kana, ligatures and the forms of other widths. */
const FOLDED =
  /[\0-\u0482\u048a-\u0556\u1100-\u1175\u11a8-\u11c2\u1e00-\u1fff\u3041-\u30ff\uac00-\ud7a3\ufb00-\ufb06\uff01-\uff9f]+/g;

/** Accents, the soft hyphen, and the optional vowel points of Hebrew and Arabic. */
const DROPPED = /[\u0300-\u036f]|\xad|[\u0591-\u05bd]|[\u05c1\u05c2]|[\u064b-\u0652]|\u0640/g;

/** Letters that have no decomposition, and the apostrophe that keyboards put in for a plain one. */
const PLAIN: Readonly<Record<string, string>> = {
  "ß": "ss",
  "æ": "ae",
  "œ": "oe",
  "þ": "th",
  "ð": "d",
  "đ": "d",
  "ħ": "h",
  "ı": "i",
  "ł": "l",
  "ø": "o",
  "ς": "σ",
  "’": "'",
};
const REPLACED = new RegExp(`[${Object.keys(PLAIN).join("")}]`, "g");

export function isAscii(text: string): boolean {
  return !/[\x80-\uffff]/.test(text);
}

/** Text in lower case and without accents. Marks that make another letter, as in kana or Hindi, stay. */
export function fold(text: string): string {
  if (isAscii(text)) return text.toLowerCase();
  // Accents go first too, since to normalize a long run of them takes quadratic time.
  return text
    .replace(DROPPED, "")
    .replace(FOLDED, (run) => run.normalize("NFKD").toLowerCase().replace(DROPPED, "").normalize())
    .replace(REPLACED, (letter) => PLAIN[letter]);
}
