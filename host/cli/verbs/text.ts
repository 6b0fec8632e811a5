import type { Command } from "commander";
import { quote } from "../../../protocol/errors/errors.ts";
// Also keeps the module in the graph that an install caches.
import type * as reading from "../../yjs/read_text.ts";
import { type ClientFlags, spaceVerb, withSpace } from "../connection/session.ts";
import { AbsentError, badInput } from "../terminal/exit.ts";
import { printResult } from "../terminal/output.ts";

export function addTextVerb(program: Command): void {
  spaceVerb(program, "text <id> [name]", {
    summary: "print the plain text of a document that people edit together",
    examples: ["text minutes", "text minutes title --json"],
  }).action(async (id: string, name: string | undefined, flags: ClientFlags) => {
    const { readText } = await loadReading();
    const stored = await withSpace({ ...flags, intent: "read" }, (space) => space.read(id));
    if (stored === undefined) throw new AbsentError(`There is no document ${quote(id)}`);
    const text = readText(stored, name);
    printResult({ text }, text.split(/\r?\n/), flags);
  });
}

/** The import is computed so that no other verb loads Yjs, which the npm package does not install. */
function loadReading(): Promise<typeof reading> {
  return import(import.meta.resolve("../../yjs/read_text.ts")).catch((error) => {
    if (error.code !== "ERR_MODULE_NOT_FOUND" || !/['"]yjs['"]/.test(error.message)) throw error;
    throw badInput('Reading a text needs the package "yjs" beside Postern: run "npm install yjs"');
  });
}
