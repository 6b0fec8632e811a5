import type { Command } from "commander";
import { messageOf, PosternError, quote } from "../../../protocol/errors/errors.ts";
import { patternsAmong } from "../../../runner/pieces/load_patterns.ts";
import { openLocalClient } from "../../controller/local_client.ts";
import type { MigrateOptions, MigrationProblem, MigrationProgress } from "../../migrate/mod.ts";
import { moduleUrl } from "../../server/module_url.ts";
import { repeated } from "../arguments/options.ts";
import {
  type ClientFlags,
  clientVerb,
  spaceOf,
  untilDone,
  withServer,
} from "../connection/session.ts";
import { badInput } from "../terminal/exit.ts";
import { counted, printResult, say } from "../terminal/output.ts";
import { withStatusLine } from "../terminal/progress.ts";

interface Flags extends Omit<ClientFlags, "space"> {
  readonly space?: string[];
  readonly dryRun?: boolean;
}

/** The run has ended, and something is still not migrated. */
class IncompleteError extends PosternError {
  override readonly name = "IncompleteError";
}

export function addSchemaVerbs(program: Command): void {
  const group = program.command("schema").description("migrate stored data to newer schemas");

  clientVerb(group, "migrate <module>", {
    summary: "store older data at the versions of a module's schemas or patterns, in every space",
    examples: [
      "schema migrate schemas.ts --dry-run",
      "schema migrate patterns.ts --identity service.key",
    ],
  })
    // POSTERN_SPACE is not read, since it would narrow a run that is meant for every space.
    .option("-s, --space <did>", 'only this space, or "home"; repeatable', repeated)
    .option("--dry-run", "run the migrations and report, but write nothing")
    .action(migrateData);
}

async function migrateData(
  module: string,
  { space, dryRun = false, ...flags }: Flags,
): Promise<void> {
  const { patterns, ...declared } = await declarationsIn(module);
  const { migrate } = await import("../../migrate/mod.ts");
  const summary = ({ migrated, spaces, left }: MigrationProgress) =>
    `${dryRun ? "Would migrate" : "Migrated"} ${counted(migrated, "document")} ` +
    `in ${counted(spaces, "space")}, with ${counted(left, "problem")}`;
  const report = await withServer({ ...flags, intent: "watch" }, async (connection) => {
    const spaces = space?.map((space) => spaceOf({ space }, connection));
    const { client } = untilDone(await openLocalClient(connection, patterns), connection);
    return await withStatusLine((show) =>
      migrate(client, {
        ...declared,
        pieces: patterns.length > 0,
        spaces,
        dryRun,
        onProgress: (progress) => show(() => `${summary(progress)} so far`),
      })
    );
  });
  printResult(report, [...report.problems.map(lineOf), `${summary(report)}.`], flags);
  if (report.spaces === 0 && !flags.json) {
    say("This identity can write no space. To migrate every space, use a service DID's key.");
  }
  if (report.left === 0) return;
  const message = `The migration had ${counted(report.left, "problem")}: repair and run it again`;
  throw new IncompleteError(message, { code: "unmigrated" });
}

async function declarationsIn(module: string) {
  const url = moduleUrl(module);
  const exports: Pick<MigrateOptions, "collections" | "documents"> = await import(url)
    .catch((error) => {
      throw badInput(`Can't load ${url}: ${messageOf(error)}`);
    });
  const { collections, documents } = exports;
  const patterns = patternsAmong(exports, url);
  if (collections || documents || patterns.length > 0) return { collections, documents, patterns };
  throw badInput(`${url} exports no "collections", no "documents" and no pattern`);
}

function lineOf({ space, collection, id, scope, message }: MigrationProblem): string {
  const names = [collection, id].filter((name) => name !== undefined).map((name) => quote(name));
  return `${[space, ...names, ...scope ? ["(your own)"] : []].join(" ")}: ${message}`;
}
