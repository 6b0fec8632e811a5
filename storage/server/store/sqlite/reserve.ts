import { randomBytes } from "node:crypto";
import { closeSync, openSync, rmSync, writeFileSync } from "node:fs";

/** Room on the disk that is set aside, for deleting things when the disk is full. */
export interface Reserve {
  /** Sets it aside, and returns whether there was room. */
  take(): boolean;
  release(): void;
}

/** Deleting needs room for SQLite's log, and for what waits there to go into the store's file. */
const [BLOCKS, BLOCK_BYTES] = [64, 256 * 1024];

/** A reserve of 16 MiB in the file at `path`. */
export function fileReserve(path: string): Reserve {
  const release = () => rmSync(path, { force: true });
  function take(): boolean {
    // Random, so that no file system can compress it.
    const block = randomBytes(BLOCK_BYTES);
    try {
      using stack = new DisposableStack();
      const file = stack.adopt(openSync(path, "w", 0o600), closeSync);
      for (let i = 0; i < BLOCKS; i++) writeFileSync(file, block);
      return true;
    } catch {
      release();
      return false;
    }
  }
  return { take, release };
}
