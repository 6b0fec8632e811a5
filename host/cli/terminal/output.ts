// Data goes to stdout, and messages to stderr.
import { writeSync } from "node:fs";
import process from "node:process";

/** What a terminal would act on or reorder text for, and would not show. */
const UNPRINTABLE = /[\p{Cc}\u2028-\u202e\u2066-\u2069]/gu;

/** A mistyped flag or a misplaced argument is quoted, and may be a database's URL. */
const DATABASE_PASSWORD = /(postgres(?:ql)?:\/\/[^:\s]*:).*@/gi;
const PASSWORD_PARAMETER = /((?:[\s?&;]|='?)(?:ssl)?password\s*=).*/gi;

export const STDOUT = 1;
export const STDERR = 2;

const encoder = new TextEncoder();

/** One line of anyone's text, with each control character spelt out as JSON would. */
export function printable(text: string): string {
  const escape = (found: string) => `\\u${found.charCodeAt(0).toString(16).padStart(4, "0")}`;
  return text.replace(UNPRINTABLE, escape);
}

/** JSON that is safe for a terminal, and parses to the same value. */
export function jsonText(value: unknown, indent?: number): string {
  return JSON.stringify(value, null, indent).split("\n").map(printable).join("\n");
}

/** A number with its noun, such as "1 space" or "2 spaces". */
export function counted(count: number, noun: string): string {
  return `${count} ${noun}${count === 1 ? "" : "s"}`;
}

/** Most runs never ask, and so do not load that module. */
export function isTerminal(stream: number): boolean {
  return process.getBuiltinModule("node:tty").isatty(stream);
}

export function colours(stream: number): boolean {
  return isTerminal(stream) && !process.env.NO_COLOR;
}

/** A socket can break with the same code, and that is a failure. */
class OutputClosed extends Error {}

/** Returns when all is written, so a slow reader holds the command back and an exit loses nothing. */
function write(stream: number, text: string): void {
  const bytes = encoder.encode(text);
  for (let written = 0; written < bytes.length;) {
    try {
      written += writeSync(stream, bytes, written, bytes.length - written);
    } catch (error) {
      const { code } = error as { code?: string };
      if (code === "EPIPE") throw new OutputClosed();
      if (code !== "EAGAIN") throw error;
      // The pipe is full, and in non-blocking mode, as Node makes its own.
      Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 1);
    }
  }
}

/** Whether `print` threw because its reader has gone, as `head` does when it has had enough. */
export function isOutputClosed(error: unknown): boolean {
  return error instanceof OutputClosed;
}

/** Writes lines of data, which the caller has made printable. */
export function print(text: string): void {
  write(STDOUT, `${text}\n`);
}

/** Prints a value: on one line with `--json`, and otherwise indented. */
export function printValue(value: unknown, { json }: { json?: boolean }): void {
  print(jsonText(value, json ? undefined : 2));
}

/** Prints a verb's result: `data` with `--json`, and otherwise the lines for people. */
export function printResult(data: unknown, lines: string[], { json }: { json?: boolean }): void {
  if (json) print(jsonText(data));
  else if (lines.length > 0) print(lines.map(printable).join("\n"));
}

/** Writes to stderr what the caller has made printable. Having no reader there stops no work. */
export function writeMessage(text: string, end = "\n"): void {
  try {
    write(
      STDERR,
      text.replace(DATABASE_PASSWORD, "$1…@").replace(PASSWORD_PARAMETER, "$1…") + end,
    );
  } catch (error) {
    if (!isOutputClosed(error)) throw error;
  }
}

/** Tells the person something on the side. */
export function say(message: string): void {
  writeMessage(printable(message));
}
