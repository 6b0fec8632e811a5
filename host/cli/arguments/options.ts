// The parts that verbs are declared with.
import { type Command, InvalidArgumentError, Option } from "commander";
import { badInput, reportFailure } from "../terminal/exit.ts";

export interface VerbHelp {
  readonly summary: string;
  /** Command lines, without the leading `postern`. */
  readonly examples: readonly string[];
}

/** Adds a verb to `parent`. `usage` is its name and its arguments, as in `"get <id>"`. */
export function verb(parent: Command, usage: string, { summary, examples }: VerbHelp): Command {
  const lines = examples.map((example) => `  postern ${example}`);
  return parent.command(usage).description(summary)
    .addHelpText("after", `\nExamples:\n${lines.join("\n")}`);
}

/** Adds a verb that takes `--json`. */
export function dataVerb(parent: Command, usage: string, help: VerbHelp): Command {
  const command = verb(parent, usage, help);
  const { outputError } = command.configureOutput();
  return command.option("--json", "print results and failures as lines of JSON").configureOutput({
    outputError(text, write) {
      // The parser may have stopped before it came to the flag, so look at what it was given.
      if (!parent.args.includes("--json")) return outputError!(text, write);
      reportFailure(badInput(text.replace(/^error: /, "").trim()), { json: true });
    },
  });
}

/** An option that a `POSTERN_*` variable can also set. Stray spaces are dropped. */
export function setting(flags: string, description: string): Option {
  const option = new Option(flags, description).argParser((text) => text.trim());
  return option.env(`POSTERN_${option.name().toUpperCase().replaceAll("-", "_")}`);
}

export function storeOption(): Option {
  return setting("--store <path>", "the store's file").default("postern.db");
}

/** A session's documents would go with the command that wrote them, so that scope is not offered. */
export function scopeOption(): Option {
  return new Option("--scope <scope>", '"space" (the default), or "user" for your own instance')
    .argParser((given) => {
      if (["space", "user"].includes(word(given))) return word(given);
      throw new InvalidArgumentError('It must be "space" or "user".');
    });
}

/** Parses an option that can be given several times. */
export function repeated(text: string, earlier: string[] = []): string[] {
  return [...earlier, text.trim()];
}

/** Parses a word in any letter case. */
export function word(text: string): string {
  return text.trim().toLowerCase();
}

export function wholeNumber(text: string): number {
  if (!/^\s*\d+\s*$/.test(text)) throw new InvalidArgumentError("It must be a whole number.");
  if (Number.isSafeInteger(Number(text))) return Number(text);
  throw new InvalidArgumentError(`It must be at most ${Number.MAX_SAFE_INTEGER}.`);
}

/** Parses a repeatable `NAME=VALUE` option into an object. */
export function assignments<T>(
  parseValue: (text: string) => T,
): (text: string, earlier?: Record<string, T>) => Record<string, T> {
  return (text, earlier) => {
    const at = text.indexOf("=");
    if (at < 0) throw new InvalidArgumentError('It must have a "=" in it.');
    return { ...earlier, [text.slice(0, at).trim()]: parseValue(text.slice(at + 1)) };
  };
}
