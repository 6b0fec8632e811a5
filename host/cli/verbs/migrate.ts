import type { Command } from "commander";
import { messageOf, PosternError, quote } from "../../../protocol/errors/errors.ts";
import { patternsAmong } from "../../../runner/pieces/load_patterns.ts";
import { openLocalClient } from "../../controller/local_client.ts";
import type { MigrateOptions, MigrationProblem, MigrationProgress } from "../../migrate/mod.ts";
import { moduleUrl } from "../../server/module_url.ts";
import { repeated, setting } from "../arguments/options.ts";
import {
  type ClientFlags,
  clientVerb,
  spaceOf,
  untilDone,
  withServer,
} from "../connection/session.ts";
import { badInput } from "../terminal/exit.ts";
import { counted, printResult } from "../terminal/output.ts";
import { withProgress, withStatusLine } from "../terminal/progress.ts";
import { loadServer } from "./load_server.ts";

interface Flags extends Omit<ClientFlags, "space"> {
  readonly space?: string[];
  readonly dryRun?: boolean;
  readonly store?: string;
}

/** The run has ended, and something is still not migrated. */
class IncompleteError extends PosternError {
  override readonly name = "IncompleteError";
}

/** The argument is a module of schemas if it is named like one, and otherwise a SQLite store. */
const MODULE_NAME = /\.[cm]?[jt]sx?$/i;

export function addMigrateVerb(program: Command): void {
  clientVerb(program, "migrate <file>", {
    summary: "migrate every space to a module's schemas, or copy a SQLite store to PostgreSQL",
    examples: [
      "migrate schemas.ts --dry-run",
      "migrate patterns.ts --identity service.key",
      "migrate postern.db --store postgres://postern@db.example/postern",
    ],
  })
    // POSTERN_SPACE is not read, since it would narrow a run that is meant for every space.
    .option("-s, --space <did>", 'with a module: only this space, or "home"; repeatable', repeated)
    .option("--dry-run", "with a module: run the migrations and report, but write nothing")
    .addOption(setting("--store <url>", "with a SQLite store: the empty PostgreSQL database"))
    .action((file: string, flags: Flags, command: Command) => {
      if (!MODULE_NAME.test(file)) return copyStore(file, flags);
      if (command.getOptionValueSource("store") !== "cli") return migrateData(file, flags);
      throw badInput("A module's migration goes through a server: give --url, and not --store");
    });
}

async function copyStore(file: string, { store, space, dryRun, json }: Flags): Promise<void> {
  if (!store || space || dryRun) {
    throw badInput(
      `${quote(file)} is not a .ts or .js module, so it is taken for a SQLite store to copy. ` +
        "That needs --store, and takes no --space or --dry-run",
    );
  }
  const { migrateStore } = await loadServer();
  const rows = await withProgress(
    "Copying",
    (onProgress) => migrateStore(file, store, { onProgress }),
  );
  const line = `Copied ${rows.spaces} spaces, ${rows.documents} documents and ${rows.blobs} blobs`;
  printResult(rows, [line], { json });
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
