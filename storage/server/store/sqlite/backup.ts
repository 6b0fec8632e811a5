import {
  closeSync,
  existsSync,
  fsyncSync,
  lstatSync,
  openSync,
  realpathSync,
  renameSync,
  statSync,
} from "node:fs";
import { basename, dirname, join } from "node:path";
import process from "node:process";
import { DatabaseSync } from "node:sqlite";
import { messageOf, StoreError } from "../../../../protocol/errors/errors.ts";
import { copyDatabase, type FileJobOptions } from "./copy.ts";
import { openSnapshot, refuseUrl } from "./file.ts";
import { workFolder } from "./work_folder.ts";

/**
 * Copies a store, as it is at one moment, to a new file. A server may be using it. The file appears
 * only once it is whole and on disk.
 */
export async function backupStore(
  store: string,
  destination: string,
  options: FileJobOptions = {},
): Promise<{ bytes: number }> {
  refuseUrl(destination);
  openSnapshot(store).close();
  try {
    checkDestination(destination, store);
    using work = workFolder(destination);
    await copyDatabase(store, work.file, options);
    // Otherwise reading it would need files beside it, which read-only media can't have.
    {
      using copy = new DatabaseSync(work.file);
      copy.exec("PRAGMA journal_mode = DELETE");
    }
    flush(work.file);
    // Another backup may have taken the name meanwhile.
    checkDestination(destination, store);
    moveDurably(work.file, destination);
    return { bytes: statSync(destination).size };
  } catch (error) {
    options.signal?.throwIfAborted();
    const message = `Can't write the backup ${JSON.stringify(destination)}: ${messageOf(error)}`;
    throw new StoreError(message, { code: "backup" });
  }
}

function checkDestination(destination: string, store: string): void {
  if (destination === "") throw new Error("it needs a name");
  const folder = dirname(destination);
  if (!existsSync(folder)) throw new Error(`there is no folder ${JSON.stringify(folder)}`);
  // Unlike `existsSync`, this sees a link that leads nowhere.
  if (lstatSync(destination, { throwIfNoEntry: false })) throw new Error("the file exists already");
  const real = join(realpathSync(folder), basename(destination));
  if (DATABASE_FILES.some((ending) => real === realpathSync(store) + ending)) {
    throw new Error("SQLite would take it for one of the store's own files, and remove it");
  }
}

/** The endings of the files that make up one database. */
export const DATABASE_FILES = ["", "-wal", "-shm", "-journal"] as const;

/** `from` must have been flushed. */
export function moveDurably(from: string, to: string): void {
  renameSync(from, to);
  // Windows can't open a folder.
  if (process.platform !== "win32") flush(dirname(to));
}

export function flush(path: string): void {
  const file = openSync(path, "r");
  try {
    fsyncSync(file);
  } finally {
    closeSync(file);
  }
}
