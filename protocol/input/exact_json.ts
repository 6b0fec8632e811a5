import { ValidationError } from "../errors/errors.ts";
import { MAX_NESTING } from "../errors/limits.ts";
import { formatPath, type Json, type Path, tooDeep } from "../json/json.ts";

/**
 * A number with at most 15 digits and an exponent under 100 always reads back as it was written. The
 * digits are spelled out because V8 then skips through a long text, which it does not for `{16}`.
 */
const MANY_DIGITS = new RegExp("[\\d.]".repeat(16));
const LARGE_EXPONENT = /\d[eE][+-]?\d\d\d/;
const mayChange = (text: string): boolean => MANY_DIGITS.test(text) || LARGE_EXPONENT.test(text);
const NUMBER = /[-+.\deE]+/y;

/** For each open array its current index, and for each open object its last key and those before. */
type Step = number | { readonly keys: Set<string> | undefined; key: string };

/**
 * `JSON.parse` for text that a person or another program wrote. A number that would read back with
 * another value is refused with a `ValidationError` that has its path. With `uniqueKeys`, which takes
 * a few times as long, so is a key that one object has twice. Broken JSON throws a `SyntaxError`.
 */
export function parseExactJson(text: string, { uniqueKeys = false } = {}): Json {
  const value = JSON.parse(text);
  if (uniqueKeys || mayChange(text)) checkText(text, uniqueKeys);
  return value;
}

/** `text` must be valid JSON. */
function checkText(text: string, uniqueKeys: boolean): void {
  const steps: Step[] = [];
  let expectsKey = false;
  for (let at = 0; at < text.length; at++) {
    const character = text[at];
    if (character === '"') {
      const end = endOfString(text, at);
      if (expectsKey) addKey(text.slice(at, end + 1), steps);
      expectsKey = false;
      at = end;
    } else if (character === ",") {
      const step = steps[steps.length - 1];
      expectsKey = typeof step === "object";
      if (typeof step === "number") steps[steps.length - 1] = step + 1;
    } else if (character === "[" || character === "{") {
      expectsKey = character === "{";
      steps.push(expectsKey ? { keys: uniqueKeys ? new Set() : undefined, key: "" } : 0);
      // A value may be inside a few containers that do not count, as in a line of an export.
      if (steps.length > 2 * MAX_NESTING) throw tooDeep();
    } else if (character === "]" || character === "}") {
      steps.pop();
      expectsKey = false;
    } else if (character === "-" || (character >= "0" && character <= "9")) {
      NUMBER.lastIndex = at;
      NUMBER.test(text);
      const written = text.slice(at, NUMBER.lastIndex);
      if (wouldChange(written)) throw changedNumber(written, pathOf(steps));
      at += written.length - 1;
    }
  }
}

function addKey(written: string, steps: readonly Step[]): void {
  const step = steps.at(-1) as Exclude<Step, number>;
  step.key = written.includes("\\") ? JSON.parse(written) : written.slice(1, -1);
  if (!step.keys?.has(step.key)) return void step.keys?.add(step.key);
  const path = pathOf(steps);
  throw new ValidationError(
    `The key at ${formatPath(path)} is there twice, so its first value would be lost`,
    { code: "json", path },
  );
}

const pathOf = (steps: readonly Step[]): Path =>
  steps.map((step) => typeof step === "number" ? step : step.key);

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

function changedNumber(written: string, path: Path): Error {
  const shown = written.length > 40 ? `${written.slice(0, 40)}…` : written;
  return new ValidationError(
    `The number ${shown} at ${formatPath(path)} would become ${Number(written)}. ` +
      `To keep it exact, write it as a string`,
    { code: "json", path },
  );
}
