import type { Stop } from "../../../protocol/async/listeners.ts";
import { fs, openDatabase } from "./builtins.ts";
import { toStoreError } from "./device_file.ts";

/**
 * Locks that hold between processes, and end with their holder: each is SQLite's lock on an empty
 * file, which is the one kind that every runtime has. Callers hold the device file's write lock, so
 * nobody removes a file that another is about to lock.
 */
export class LockFolder {
  readonly #path: string;
  readonly #held = new Set<Stop>();

  constructor(path: string) {
    this.#path = path;
    fs().mkdirSync(path, { recursive: true, mode: 0o700 });
  }

  tryLock(name: string): Stop | undefined {
    const file = openDatabase(this.#pathOf(name));
    try {
      file.prepare("PRAGMA journal_mode = MEMORY").get();
      file.prepare("BEGIN EXCLUSIVE").run();
    } catch (thrown) {
      file.close();
      if (toStoreError(thrown, "device").code === "locked") return undefined;
      throw thrown;
    }
    const unlock = () => void (this.#held.delete(unlock) && file.close());
    this.#held.add(unlock);
    return unlock;
  }

  /** The locks that are held, and those that were since the last sweep. It needs no write lock. */
  names(): string[] {
    return fs().readdirSync(this.#path).map(decodeURIComponent);
  }

  /** Removes the files of the locks that nobody holds, and returns the names of the rest. */
  sweep(): string[] {
    return this.names().filter((name) => {
      const unlock = this.tryLock(name);
      if (!unlock) return true;
      unlock();
      fs().unlinkSync(this.#pathOf(name));
    });
  }

  unlockAll(): void {
    for (const unlock of this.#held) unlock();
  }

  #pathOf(name: string): string {
    return `${this.#path}/${encodeURIComponent(name)}`;
  }
}
