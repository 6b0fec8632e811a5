// The verbs that work on a store's file, with no server in between.
import type { Command } from "commander";
import { StoreError } from "../../../protocol/errors/errors.ts";
import { badInput } from "../terminal/exit.ts";
import { loadServer } from "./load_server.ts";
import { dataVerb, storeOption } from "../arguments/options.ts";
import { interruptibly } from "../terminal/interruption.ts";
import { printResult } from "../terminal/output.ts";
import { withProgress } from "../terminal/progress.ts";

interface Flags {
  readonly store: string;
  readonly json?: boolean;
}

const LISTS = {
  carried: "The old store's access lists were carried over.",
  confirmed: "The backup's access lists apply.",
  unconfirmed:
    "The backup's access lists may name people who were revoked since, so only service " +
    'DIDs are admitted until "postern restore --confirm".',
};

export function addStoreVerbs(program: Command): void {
  dataVerb(program, "backup <file>", {
    summary: "copy a store to a new file, also while its server runs",
    examples: ["backup monday.db --store notes.db"],
  }).addOption(storeOption()).action(async (file: string, flags: Flags) => {
    const { backupStore } = await loadServer();
    const result = await withProgress(
      "Copying",
      (onProgress) =>
        interruptibly((signal) => backupStore(flags.store, file, { onProgress, signal })),
    );
    printResult(result, [`Wrote ${result.bytes} bytes to ${file}`], flags);
  });

  dataVerb(program, "restore [file]", {
    summary: "put a backup in the place of a store whose server is stopped",
    examples: ["restore monday.db --store notes.db", "restore --confirm --store notes.db"],
  })
    .addOption(storeOption())
    .option("--confirm", "trust the backup's access lists where no newer ones can be read")
    .action(restore);

  dataVerb(program, "check [file]", {
    summary: "read all of a store or a backup, and report what is wrong with it",
    examples: ["check --store notes.db", "check monday.db --json"],
  }).addOption(storeOption()).action(async (file: string | undefined, flags: Flags) => {
    const { checkStore } = await loadServer();
    const path = file ?? flags.store;
    const report = await withProgress("Checking", (onProgress) => checkStore(path, { onProgress }));
    const { spaces, documents, blobs, problems } = report;
    const counts = `Spaces: ${spaces}, documents: ${documents}, blobs: ${blobs}`;
    try {
      printResult(report, [counts, ...problems.length > 0 ? problems : ["No problems"]], flags);
    } catch (error) {
      // A reader that has gone must not turn damage into success.
      if (problems.length === 0) throw error;
    }
    if (problems.length > 0) throw new StoreError(`${path} is not sound`, { code: "check" });
  });
}

async function restore(file: string | undefined, flags: Flags & { confirm?: boolean }) {
  const { store, confirm } = flags;
  if (store === "" || store === ":memory:") throw badInput("The store to restore must be a file");
  const { confirmRestore, restoreStore } = await loadServer();
  if (file === undefined) {
    if (!confirm) {
      throw badInput("Name the backup to restore, or give --confirm for an earlier one");
    }
    const confirmed = await confirmRestore(store);
    const line = confirmed ? LISTS.confirmed : "No restore was waiting to be confirmed.";
    return printResult({ confirmed }, [line], flags);
  }
  const result = await withProgress(
    "Copying, then checking",
    (onProgress) =>
      interruptibly((signal) => restoreStore(file, store, { confirm, onProgress, signal })),
  );
  const kept = result.previous ? [`The old store is now ${result.previous}`] : [];
  printResult(result, [`Restored ${store} from ${file}`, LISTS[result.lists], ...kept], flags);
}
