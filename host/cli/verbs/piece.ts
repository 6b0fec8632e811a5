import type { Command } from "commander";
import { quote } from "../../../protocol/errors/errors.ts";
import type { PatternType } from "../../../protocol/pieces/pieces.ts";
import type { PiecesController } from "../../controller/controller.ts";
import { AbsentError, badInput } from "../terminal/exit.ts";
import { readJson } from "../terminal/input.ts";
import { printResult, printValue } from "../terminal/output.ts";
import { patternsIn, patternsOption } from "../arguments/pattern_modules.ts";
import { type ClientFlags, spaceVerb, withSpace } from "../connection/session.ts";

type Flags = ClientFlags & { readonly patterns?: string };
type CallFlags = Flags & { readonly idempotencyKey?: string };

function load({ patterns }: Flags): Promise<PatternType[]> | undefined {
  return patterns ? patternsIn(patterns) : undefined;
}

function checkLoaded(name: string, loaded: readonly PatternType[] | undefined): void {
  if (!loaded || loaded.some((pattern) => pattern.name === name)) return;
  const known = loaded.map(({ name }) => quote(name)).join(", ");
  throw badInput(`The module exports no pattern called ${quote(name)}: it has ${known}`);
}

/** A server that runs the patterns needs none here. */
function checkRunnable(space: PiecesController, { patterns }: Flags): void {
  if (patterns || space.isServed) return;
  throw badInput("Name the module that exports the pattern, with --patterns or POSTERN_PATTERNS");
}

/** Opens the space, and runs `job` if it has a piece `id` that can be run. */
async function withPiece<T>(
  flags: Flags & { id: string; intent: "read" | "write" },
  job: (controller: PiecesController) => Promise<T>,
): Promise<T> {
  const loaded = await load(flags);
  return await withSpace({ ...flags, loaded }, async (space) => {
    const pieces = await space.list();
    if (!Object.hasOwn(pieces, flags.id)) {
      throw new AbsentError(`There is no piece ${quote(flags.id)}`);
    }
    checkRunnable(space, flags);
    checkLoaded(pieces[flags.id], loaded);
    return await job(space);
  });
}

export function addPieceVerbs(program: Command): void {
  const piece = program.command("piece").description("list, create, read or call pieces");

  spaceVerb(piece, "ls", { summary: "list each piece's id and pattern", examples: ["piece ls"] })
    .action(async (flags: ClientFlags) => {
      const pieces = await withSpace({ ...flags, intent: "read" }, (space) => space.list());
      const line = ([id, name]: [string, string]) => `${id.padEnd(16)} ${name}`;
      printResult(pieces, Object.entries(pieces).map(line), flags);
    });

  spaceVerb(piece, "new <pattern> [state]", {
    summary: "store a piece, with a first state in JSON, and print its id",
    examples: [`piece new counter '{"n": 1}' --id root --patterns counter.ts`],
  })
    .addOption(patternsOption())
    .option("--id <id>", 'random by default; "root" makes it the space\'s root')
    .action(async (name: string, json: string | undefined, flags: Flags & { id?: string }) => {
      const state = json === undefined ? undefined : await readJson(json);
      const loaded = await load(flags);

      checkLoaded(name, loaded);
      const id = await withSpace(
        { ...flags, loaded, intent: "write" },
        (space) => {
          checkRunnable(space, flags);
          return space.create(name, { id: flags.id, state });
        },
      );
      printResult({ id }, [id], flags);
    });

  spaceVerb(piece, "get <id> <output>", {
    summary: "print one of a piece's outputs",
    examples: ["piece get root n --patterns counter.ts"],
  }).addOption(patternsOption()).action(async (id: string, output: string, flags: Flags) => {
    const value = await withPiece(
      { ...flags, id, intent: "read" },
      (space) => space.get(id, output),
    );
    if (value === undefined) throw new AbsentError(`The output ${quote(output)} has no value`);
    printValue(value, flags);
  });

  spaceVerb(piece, "call <id> <handler> [event]", {
    summary: "send an event in JSON to a handler, and print its result",
    examples: ["piece call root add 2 --patterns counter.ts"],
  })
    .addOption(patternsOption())
    .option(
      "--idempotency-key <key>",
      "makes the call safe to repeat: a repeat prints the first result",
    )
    .action(async (id: string, handler: string, json: string | undefined, flags: CallFlags) => {
      const event = json === undefined ? undefined : await readJson(json);
      const result = await withPiece(
        { ...flags, id, intent: "write" },
        (space) => space.call(id, handler, event, { idempotencyKey: flags.idempotencyKey }),
      );
      if (result !== undefined) printValue(result, flags);
    });
}
