// Korean is searched by the keys that type it. An input method shows 빔 and 비미 on the way to 비밀, and
// as keys each of those is a prefix of the next.

const HANGUL = /[ㄱ-ㅣ가-힣]+/g;
const FIRST_SYLLABLE = 0xac00;
/** The letters of a syllable, in the order in which Unicode numbers syllables. */
const INITIALS = "ㄱㄲㄴㄷㄸㄹㅁㅂㅃㅅㅆㅇㅈㅉㅊㅋㅌㅍㅎ";
const VOWELS = "ㅏㅐㅑㅒㅓㅔㅕㅖㅗㅘㅙㅚㅛㅜㅝㅞㅟㅠㅡㅢㅣ";
const FINALS = ["", ..."ㄱㄲㄳㄴㄵㄶㄷㄹㄺㄻㄼㄽㄾㄿㅀㅁㅂㅄㅅㅆㅇㅈㅊㅋㅌㅍㅎ"];

/** The letters that take two keys, and those keys. */
const COMPOUNDS = "ㄳㄵㄶㄺㄻㄼㄽㄾㄿㅀㅄㅘㅙㅚㅝㅞㅟㅢ";
const FIRST_KEYS = "ㄱㄴㄴㄹㄹㄹㄹㄹㄹㄹㅂㅗㅗㅗㅜㅜㅜㅡ";
const SECOND_KEYS = "ㅅㅈㅎㄱㅁㅂㅅㅌㅍㅎㅅㅏㅐㅣㅓㅔㅣㅣ";

function keysOfLetter(letter: string): string {
  const at = letter ? COMPOUNDS.indexOf(letter) : -1;
  return at < 0 ? letter : FIRST_KEYS[at] + SECOND_KEYS[at];
}

function keysOf(character: string): string {
  const syllable = character.charCodeAt(0) - FIRST_SYLLABLE;
  if (syllable < 0) return keysOfLetter(character);
  const open = Math.floor(syllable / FINALS.length);
  return INITIALS[Math.floor(open / VOWELS.length)] + keysOfLetter(VOWELS[open % VOWELS.length]) +
    keysOfLetter(FINALS[syllable % FINALS.length]);
}

/** The text with each run of Hangul as its keys, and as a word of its own. */
export function withKeystrokes(text: string): string {
  return text.replace(HANGUL, (run) => ` ${Array.from(run, keysOf).join("")} `);
}
