import type { Command } from "commander";
import { openLocalClient } from "../../controller/local_client.ts";
import {
  type ClientFlags,
  spaceOf,
  spaceVerb,
  untilDone,
  withServer,
} from "../connection/session.ts";
import { badInput } from "../terminal/exit.ts";
import { jsonText, print } from "../terminal/output.ts";

interface Flags extends ClientFlags {
  readonly after?: string;
  readonly collection?: string;
  readonly all?: boolean;
  readonly watch?: boolean;
}

const trimmed = (text: string): string => text.trim();

export function addChangesVerb(program: Command): void {
  spaceVerb(program, "changes", {
    summary: "print what has changed in a space and its descendants, as one line of JSON each",
    examples: ["changes", "changes --collection tasks --after CURSOR", "changes --all --watch"],
  })
    .option("--after <cursor>", "the cursor of the last change that was handled", trimmed)
    .option("--collection <name>", "leave out the documents that are not its items", trimmed)
    .option("--all", "follow the whole store, which needs a service DID")
    .option("--watch", "go on after catching up")
    .action((flags: Flags, verb: Command) => {
      if (flags.all && verb.getOptionValueSource("space") === "cli") {
        throw badInput("Give either --space or --all");
      }
      return printChanges(flags);
    });
}

function printChanges(flags: Flags): Promise<void> {
  const { after, collection, all, watch } = flags;
  return withServer({ ...flags, intent: watch ? "watch" : "read" }, async (connection) => {
    const space = all ? undefined : spaceOf(flags, connection);
    const { client } = untilDone(await openLocalClient(connection), connection);
    const options = { after, collection };
    for await (
      const change of space ? client.changes(space, options) : client.allChanges(options)
    ) {
      print(jsonText(change));
      if (change.kind === "caughtUp" && !watch) return;
    }
  });
}
