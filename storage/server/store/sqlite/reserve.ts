import { randomBytes } from "node:crypto";
import { closeSync, fstatSync, ftruncateSync, openSync, writeSync } from "node:fs";
import type { DatabaseSync } from "node:sqlite";

/** Room on the disk that is set aside, for deleting things when the disk is full. */
export interface Reserve {
  /** Sets it aside, and returns whether there was room. */
  take(): boolean;
  release(): void;
}

/** Deleting needs room for SQLite's log, and for what waits there to go into the store's file. */
const [RESERVE_BYTES, BLOCK_BYTES] = [16 * 2 ** 20, 256 * 1024];

/**
 * A reserve of 16 MiB in a store's lock file, so that a server needs access to no other. It lies after
 * the file's one page, where SQLite does not look. Disposing of it ends the lock too, since POSIX drops
 * a process's locks when it closes any descriptor of the file.
 */
export function reserveIn(lock: DatabaseSync, path: string): Reserve & Disposable {
  const page = lock.prepare("PRAGMA page_size").get()!.page_size as number;
  const file = openSync(path, "r+");
  const size = () => fstatSync(file).size;
  const release = () => void (size() > page && ftruncateSync(file, page));
  function take(): boolean {
    // Random, so that no file system can compress it.
    const block = randomBytes(BLOCK_BYTES);
    try {
      if (size() < page) {
        // In this mode the lock outlasts the commit that writes the page.
        lock.exec(
          "PRAGMA locking_mode = EXCLUSIVE; PRAGMA fullfsync = ON; PRAGMA user_version = 1",
        );
        if (lock.isTransaction) lock.exec("COMMIT");
      }
      for (let at = page; at < RESERVE_BYTES;) at += writeSync(file, block, 0, BLOCK_BYTES, at);
      return true;
    } catch {
      release();
      return false;
    }
  }
  return { take, release, [Symbol.dispose]: () => closeSync(file) };
}
