import type { Stop } from "../../../protocol/async/listeners.ts";

/**
 * Locks that hold between processes, and end with their holder: each is the system's lock on an empty
 * file. Callers hold the device file's write lock, so nobody removes a file that another is about to lock.
 */
export class LockFolder {
  readonly #path: string;
  readonly #held = new Set<Stop>();

  constructor(path: string) {
    this.#path = path;
    Deno.mkdirSync(path, { recursive: true, mode: 0o700 });
  }

  tryLock(name: string): Stop | undefined {
    const file = Deno.openSync(this.#pathOf(name), { write: true, create: true, mode: 0o600 });
    if (!file.tryLockSync(true)) return void file.close();
    const unlock = () => void (this.#held.delete(unlock) && file.close());
    this.#held.add(unlock);
    return unlock;
  }

  /** The locks that are held, and those that were since the last sweep. It needs no write lock. */
  names(): string[] {
    return [...Deno.readDirSync(this.#path)].map(({ name }) => decodeURIComponent(name));
  }

  /** Removes the files of the locks that nobody holds, and returns the names of the rest. */
  sweep(): string[] {
    return this.names().filter((name) => {
      const unlock = this.tryLock(name);
      if (!unlock) return true;
      unlock();
      Deno.removeSync(this.#pathOf(name));
    });
  }

  unlockAll(): void {
    for (const unlock of this.#held) unlock();
  }

  #pathOf(name: string): string {
    return `${this.#path}/${encodeURIComponent(name)}`;
  }
}
