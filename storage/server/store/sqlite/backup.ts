import {
  closeSync,
  existsSync,
  fsyncSync,
  lstatSync,
  openSync,
  realpathSync,
  renameSync,
  rmSync,
  statSync,
  writeFileSync,
} from "node:fs";
import { basename, dirname, join } from "node:path";
import { backup, DatabaseSync } from "node:sqlite";
import { systemClock } from "../../../../protocol/async/clock.ts";
import { messageOf, StoreError } from "../../../../protocol/errors/errors.ts";
import type { ProgressOptions } from "../progress.ts";
import { openSnapshot } from "./file.ts";

/**
 * Copies a store, as it is at one moment, to a new file. A server may be using it. The file appears
 * only once it is whole and on disk.
 */
export async function backupStore(
  store: string,
  destination: string,
  { onProgress }: ProgressOptions = {},
): Promise<{ bytes: number }> {
  const failure = (cause: string) =>
    new StoreError(`Can't write the backup ${JSON.stringify(destination)}: ${cause}`, {
      code: "backup",
    });
  using source = openSnapshot(store);
  const partial = `${destination}.${systemClock.token(6)}.partial`;
  try {
    checkDestination(destination, store);
    writeFileSync(partial, "", { flag: "wx", mode: 0o600 });
    await backup(source, partial, {
      rate: 4096,
      progress: ({ totalPages, remainingPages }) =>
        onProgress?.(totalPages - remainingPages, totalPages),
    });
    // Otherwise reading it would need files beside it, which read-only media can't have.
    {
      using copy = new DatabaseSync(partial);
      copy.exec("PRAGMA journal_mode = DELETE");
    }
    // Another backup may have taken the name meanwhile.
    checkDestination(destination, store);
    moveDurably(partial, destination);
    return { bytes: statSync(destination).size };
  } catch (error) {
    if (existsSync(partial)) removeDatabase(partial);
    throw failure(messageOf(error));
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

export function removeDatabase(path: string): void {
  for (const ending of DATABASE_FILES) rmSync(path + ending, { force: true });
}

export function moveDurably(from: string, to: string): void {
  flush(from);
  renameSync(from, to);
  // Windows can't open a folder.
  if (Deno.build.os !== "windows") flush(dirname(to));
}

function flush(path: string): void {
  const file = openSync(path, "r");
  try {
    fsyncSync(file);
  } finally {
    closeSync(file);
  }
}
