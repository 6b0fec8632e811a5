import { SetMap } from "../../../protocol/util/set_map.ts";
import type { Context } from "../rounds/context.ts";
import type { Tasks } from "../rounds/tasks.ts";
import type { LoggedAccess } from "../store/store.ts";

/** How many spaces, or entries of the log, one task reads. */
export const ROWS_IN_A_STEP = 500;

export interface LogReader {
  /** A new entry for one of the grantees that it follows. */
  take(entry: LoggedAccess): void;
  /** The log could not be read, so entries may be missed. */
  fail(error: unknown): void;
}

/** Reads each new entry of the access log once, and hands it to those who follow its grantee. */
export class LogFollower {
  /** All entries up to here have been handed out. It is unset while nobody follows. */
  position: number | undefined;
  readonly #tasks: Tasks;
  readonly #readers = new SetMap<string, LogReader>();
  /** The read that was asked for and has not begun. */
  #queued: Promise<number> | undefined;

  constructor(tasks: Tasks, { accessFeed }: Context) {
    this.#tasks = tasks;
    accessFeed.logListeners.add(() => {
      if (this.#readers.size === 0) this.position = undefined;
      else this.catchUp().catch(() => {});
    });
  }

  follow(grantee: string, reader: LogReader): void {
    this.#readers.add(grantee, reader);
  }

  unfollow(grantee: string, reader: LogReader): void {
    this.#readers.delete(grantee, reader);
  }

  /** Hands out all that any server has logged so far, and returns the position after that. */
  catchUp(): Promise<number> {
    return this.#queued ??= this.#tasks.add(async ({ store }) => {
      this.#queued = undefined;
      const after = this.position;
      if (after === undefined) return [this.position = (await store.readLogSpan()).last, 0];
      const entries = await store.readAccessLog({ after, limit: ROWS_IN_A_STEP });
      const position = this.position = entries.at(-1)?.position ?? after;
      for (const entry of entries) {
        for (const reader of this.#readers.get(entry.grantee)) reader.take(entry);
      }
      return [position, entries.length];
    }).then(([position, count]) => count < ROWS_IN_A_STEP ? position : this.catchUp(), (error) => {
      this.#failAll(error);
      throw error;
    });
  }

  #failAll(error: unknown): void {
    const readers = [...this.#readers.keys()].flatMap((key) => [...this.#readers.get(key)]);
    for (const reader of new Set(readers)) reader.fail(error);
  }
}
