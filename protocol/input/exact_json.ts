import { ValidationError } from "../errors/errors.ts";
import { MAX_NESTING } from "../errors/limits.ts";
import { formatPath, type Json, tooDeep } from "../json/json.ts";

/**
 * A number with at most 15 digits and an exponent under 100 always reads back as it was written. The
 * digits are spelled out because V8 then skips through a long text, which it does not for `{16}`.
 */
const MANY_DIGITS = new RegExp("[\\d.]".repeat(16));
const LARGE_EXPONENT = /\d[eE][+-]?\d\d\d/;
const mayChange = (text: string): boolean => MANY_DIGITS.test(text) || LARGE_EXPONENT.test(text);
const NUMBER = /[-+.\deE]+/y;

/**
 * `JSON.parse` for text that a person or another program wrote. A number that would read back with
 * another value is refused with a `ValidationError` that has its path. Broken JSON throws a
 * `SyntaxError`.
 */
export function parseExactJson(text: string): Json {
  const value = JSON.parse(text);
  if (mayChange(text)) checkNumbers(text);
  return value;
}

/** `text` must be valid JSON. */
function checkNumbers(text: string): void {
  /** For each open array its current index, and for each open object the text of its current key. */
  const steps: (number | string)[] = [];
  let expectsKey = false;
  for (let at = 0; at < text.length; at++) {
    const character = text[at];
    if (character === '"') {
      const end = endOfString(text, at);
      if (expectsKey) steps[steps.length - 1] = text.slice(at, end + 1);
      expectsKey = false;
      at = end;
    } else if (character === ",") {
      const step = steps[steps.length - 1];
      expectsKey = typeof step === "string";
      if (typeof step === "number") steps[steps.length - 1] = step + 1;
    } else if (character === "[" || character === "{") {
      expectsKey = character === "{";
      steps.push(expectsKey ? "" : 0);
    } else if (character === "]" || character === "}") {
      steps.pop();
    } else if (character === "-" || (character >= "0" && character <= "9")) {
      NUMBER.lastIndex = at;
      NUMBER.test(text);
      const written = text.slice(at, NUMBER.lastIndex);
      if (wouldChange(written)) throw refusal(written, steps);
      at += written.length - 1;
    }
  }
}

/** The position of the quote that closes the string that opens at `start`. */
function endOfString(text: string, start: number): number {
  for (let end = text.indexOf('"', start + 1);; end = text.indexOf('"', end + 1)) {
    let backslashes = 0;
    while (text[end - 1 - backslashes] === "\\") backslashes++;
    if (backslashes % 2 === 0) return end;
  }
}

function wouldChange(written: string): boolean {
  if (!mayChange(written)) return false;
  const number = Number(written);
  const readBack = `${number}`;
  if (readBack === written) return false;
  return !Number.isFinite(number) || magnitudeOf(readBack) !== magnitudeOf(written);
}

/** One text for all the spellings of a magnitude: its significant digits and its power of ten. */
function magnitudeOf(number: string): string {
  const [mantissa, exponent = "0"] = number.split(/e/i);
  const [whole, fraction = ""] = mantissa.split(".");
  const digits = whole + fraction;
  const first = digits.search(/[1-9]/);
  if (first < 0) return "0";
  let end = digits.length;
  while (digits[end - 1] === "0") end--;
  return `${digits.slice(first, end)}e${Number(exponent) + whole.length - first}`;
}

function refusal(written: string, steps: readonly (number | string)[]): Error {
  if (steps.length > MAX_NESTING + 1) return tooDeep();
  const path = steps.map((step) => typeof step === "number" ? step : JSON.parse(step) as string);
  const shown = written.length > 40 ? `${written.slice(0, 40)}…` : written;
  return new ValidationError(
    `The number ${shown} at ${formatPath(path)} would become ${Number(written)}. ` +
      `To keep it exact, write it as a string`,
    { code: "json", path },
  );
}
