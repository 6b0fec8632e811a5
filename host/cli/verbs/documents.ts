import type { PiecesController } from "../../controller/controller.ts";
import { type Command, InvalidArgumentError } from "commander";
import { quote } from "../../../protocol/errors/errors.ts";
import { formatPath, type Path } from "../../../protocol/json/json.ts";
import type { PlaceOptions, ReadOptions } from "../../controller/options.ts";
import { AbsentError, badInput } from "../terminal/exit.ts";
import { parseJson, readJson } from "../terminal/input.ts";
import { scopeOption, type VerbHelp, wholeNumber, word } from "../arguments/options.ts";
import { jsonText, print, printValue, say } from "../terminal/output.ts";
import { type ClientFlags, clientVerb, spaceVerb, withSpace } from "../connection/session.ts";
import { watchStates } from "../connection/watch_states.ts";

type Flags = ClientFlags & ReadOptions;

const FOLLOW = "follow links, also into other spaces";

/** `items.0.text`, or a JSON array for keys that hold a dot or are all digits. */
function parsePath(given: string): Path {
  const text = given.trim();
  if (text.startsWith("[")) return parseJson(text, "--path") as Path;
  const keys = text.split(".");
  if (keys.includes("")) throw new InvalidArgumentError("It must be like items.0.text.");
  return keys.map((key) => /^(0|[1-9]\d{0,14})$/.test(key) ? Number(key) : key);
}

function documentVerb(program: Command, usage: string, help: VerbHelp): Command {
  return spaceVerb(program, usage, help)
    .option("--path <path>", "a part of the document, such as items.0.text", parsePath)
    .addOption(scopeOption());
}

const addressOf = ({ scope, path }: Flags): PlaceOptions => ({ scope, path });

function nothingAt(id: string, { path }: Flags): string {
  return path
    ? `There is nothing at ${formatPath(path)} in ${quote(id)}`
    : `There is no document ${quote(id)}`;
}

export function addDocumentVerbs(program: Command): void {
  documentVerb(program, "get <id>", {
    summary: "print a document",
    examples: ["get note", "get list --path items.0 --json"],
  }).option("--follow", FOLLOW).action(async (id: string, flags: Flags) => {
    const value = await withSpace(
      { ...flags, intent: "read" },
      (space) => space.read(id, { ...addressOf(flags), follow: flags.follow }),
    );
    if (value === undefined) throw new AbsentError(nothingAt(id, flags));
    printValue(value, flags);
  });

  documentVerb(program, "set <id> <json>", {
    summary: "write a document, given as JSON, as @FILE, or as - for stdin",
    examples: [`set note '{"text": "hi"}'`, `set note --path text '"bye"'`, "set note @note.json"],
  }).action(async (id: string, json: string, flags: Flags) => {
    const value = await readJson(json);
    await withSpace(
      { ...flags, intent: "write" },
      (space) => space.write(id, value, addressOf(flags)),
    );
  });

  documentVerb(program, "delete <id>", {
    summary: "remove a document",
    examples: ["delete note", "delete list --path items.0"],
  }).action((id: string, flags: Flags) =>
    withSpace({ ...flags, intent: "write" }, (space) => space.delete(id, addressOf(flags)))
  );

  documentVerb(program, "watch <id>", {
    summary: "print a document, and again whenever it changes",
    examples: ["watch note", "watch note --json --count 2"],
  })
    .option("--follow", FOLLOW)
    .option("--count <n>", "stop after this many states", wholeNumber)
    .action(watch);

  clientVerb(program, "wish <entry>", {
    summary: "print an entry of your home space, such as the profile, wherever it links to",
    examples: ["wish profile"],
  }).action(async (given: string, flags: ClientFlags) => {
    const entry = word(given).replace(/^#/, "");
    if (entry === "") throw badInput('Name the entry, as in "postern wish profile"');
    const value = await withSpace(
      { ...flags, space: "home", intent: "read" },
      (home) => home.read(entry, { follow: true }),
    );
    if (value === undefined) throw new AbsentError(`No ${entry} yet`);
    printValue(value, flags);
  });
}

function watch(id: string, flags: Flags & { count?: number }): Promise<void> {
  const options = { ...addressOf(flags), follow: flags.follow };
  return watchStates<unknown, PiecesController>(flags, {
    open: withSpace,
    watch: (space, listener, signal) => space.watch(id, listener, { ...options, signal }),
    show(value) {
      if (flags.json) {
        print(jsonText(value === undefined ? { status: "absent" } : { status: "ready", value }));
      } else if (value === undefined) say(nothingAt(id, flags));
      else print(jsonText(value));
    },
  });
}
