import type { Steps } from "../async/steps.ts";
import { MAX_NESTING } from "../errors/limits.ts";
import { heapSize } from "./heap_size.ts";
import { deepFreeze, type Json, type JsonObject, setMember } from "./json.ts";

/** The characters that one step reads. */
export const STEP_LENGTH = 32_768;

/** What lies deeper than this is skipped, and reads as `[]`. Its value is refused as too deep anyway. */
const DEEPEST = MAX_NESTING + 16;

const SPACE = /[ \t\r\n]*/y;
const LITERAL = /[\w.+-]*/y;
/** The next stretch of a string's content, which never ends inside an escape. */
const STRING_STRETCH = /(?:[^"\\]{1,128}|\\u[^]{4}|\\[^u]){0,128}/y;

const [QUOTE, COMMA, BACKSLASH] = [34, 44, 92];
const opens = (code: number): boolean => code === 91 || code === 123;
const closes = (code: number): boolean => code === 93 || code === 125;

/**
 * Parses long JSON in steps. It finds runs of members that are short enough, leaves those to
 * `JSON.parse`, and so accepts the same texts. It throws a `SyntaxError` for the others.
 */
export class StepwiseParser {
  /** About how much heap the values take that it has returned since this was last set to 0. */
  heap = 0;
  readonly #text: string;
  readonly #maxHeap: number;
  #at = 0;

  /** Once `heap` has passed `maxHeap`, a long value keeps only its own members, and they are emptied. */
  constructor(text: string, maxHeap = Infinity) {
    this.#text = text;
    this.#maxHeap = maxHeap;
  }

  get position(): number {
    return this.#at;
  }

  /** Whether values have been cut short. */
  get isOverLimit(): boolean {
    return this.heap > this.#maxHeap;
  }

  /** The whole text's value, frozen. */
  *parse(): Steps<Json> {
    const value = yield* this.#value(0);
    this.#expect(undefined);
    return value;
  }

  /** For the text of an array: its items, a few at a time, with `undefined` between steps. */
  *items(): Generator<Json[] | void, void, void> {
    this.#expect("[");
    yield* this.#runs("[", -1) as Generator<Json[] | void, void, void>;
    this.#expect(undefined);
  }

  *#value(depth: number): Steps<Json> {
    const first = this.#peek();
    if (first === '"') return yield* this.#string();
    if (first !== "[" && first !== "{") return JSON.parse(this.#match(LITERAL));
    if (depth > DEEPEST) return yield* this.#skip();
    this.#at++;
    const whole = first === "[" ? [] : {};
    let runs = 0;
    for (const run of this.#runs(first, depth)) {
      yield;
      if (!run || (this.isOverLimit && (depth > 0 || ++runs > 8))) continue;
      if (Array.isArray(run)) { for (const item of run) (whole as Json[]).push(deepFreeze(item)); }
      else for (const key in run) setMember(whole, key, deepFreeze((run as JsonObject)[key]));
    }
    return Object.freeze(this.isOverLimit && depth > 0 ? [] : whole);
  }

  /** The members of the container that has just opened, as shorter containers of its kind. */
  *#runs(open: "[" | "{", depth: number): Generator<Json[] | JsonObject | void, void, void> {
    const close = open === "[" ? "]" : "}";
    if (this.#peek() === close) return this.#expect(close);
    do {
      this.#peek();
      const end = this.#endOfRun(depth);
      if (end > this.#at) {
        const run = JSON.parse(open + this.#text.slice(this.#at, end) + close);
        this.#at = end;
        this.heap += heapSize(run);
        yield run;
      } else if (open === "[") yield [yield* this.#value(depth + 1)];
      else {
        const key = yield* this.#string();
        this.#expect(":");
        yield { [key]: yield* this.#value(depth + 1) };
      }
    } while (this.#peek() === "," && ++this.#at);
    this.#expect(close);
  }

  /** Where the last member ends that lies whole within a step's length, or -1 if the first does not. */
  #endOfRun(depth: number): number {
    const text = this.#text;
    const limit = Math.min(text.length, this.#at + STEP_LENGTH);
    let end = -1;
    for (let i = this.#at, level = 0; i < limit; i++) {
      const code = text.charCodeAt(i);
      if (code === QUOTE) {
        while (++i < limit) {
          const inner = text.charCodeAt(i);
          if (inner === QUOTE) break;
          if (inner === BACKSLASH) i++;
        }
      } else if (code === COMMA) end = level === 0 ? i : end;
      else if (opens(code) && depth + ++level > DEEPEST) break;
      else if (closes(code) && --level < 0) return i;
    }
    return end;
  }

  *#string(): Steps<string> {
    this.#expect('"');
    let value = "";
    for (let began = this.#at, stretch; (stretch = this.#match(STRING_STRETCH));) {
      value += JSON.parse(`"${stretch}"`);
      if (this.#at - began < STEP_LENGTH / 2) continue;
      began = this.#at;
      yield;
    }
    this.#expect('"');
    this.heap += heapSize(value);
    return value;
  }

  *#skip(): Steps<Json> {
    let level = 0;
    for (let count = 1; level > 0 || count === 1; count++) {
      const code = this.#text.charCodeAt(this.#at);
      if (Number.isNaN(code)) this.#expect("]");
      if (code === QUOTE) yield* this.#string();
      else this.#at++;
      level += opens(code) ? 1 : closes(code) ? -1 : 0;
      if (count % STEP_LENGTH === 0) yield;
    }
    return Object.freeze([]);
  }

  #match(pattern: RegExp): string {
    pattern.lastIndex = this.#at;
    const [matched] = pattern.exec(this.#text)!;
    this.#at += matched.length;
    return matched;
  }

  /** Moves to the next character that is not white space, and returns it. */
  #peek(): string | undefined {
    this.#match(SPACE);
    return this.#text[this.#at];
  }

  #expect(character: string | undefined): void {
    if (this.#peek() !== character) {
      throw new SyntaxError(`Expected ${character ?? "the end"} at position ${this.#at}`);
    }
    this.#at++;
  }
}
