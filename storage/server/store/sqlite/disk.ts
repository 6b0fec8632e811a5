import type { DatabaseSync } from "node:sqlite";
import type { Clock } from "../../../../protocol/async/clock.ts";
import { isFull } from "./file.ts";
import type { Reserve } from "./reserve.ts";

/** Milliseconds between attempts to take the reserve back. */
const RETAKE_EVERY = 2_000;

/**
 * Lets a store be emptied on a full disk. The first write that finds it full releases the reserve. Until
 * there is room to take that back, only writes that make room may grow the file. Others can use the pages
 * that those have freed.
 */
export class Disk implements Disposable {
  readonly #db: DatabaseSync;
  readonly #reserve: Reserve;
  readonly #clock: Clock;
  /** When the reserve was last found not to fit. It is `undefined` while the reserve is held. */
  #shortAt: number | undefined;

  constructor(db: DatabaseSync, reserve: Reserve, clock: Clock) {
    this.#db = db;
    this.#reserve = reserve;
    this.#clock = clock;
    this.#take();
  }

  get isShort(): boolean {
    return this.#shortAt !== undefined;
  }

  /** Runs a write, which must change nothing if it fails, since it may be run again. */
  write<T>(job: () => T, makesRoom: boolean): T {
    if (this.isShort && Math.abs(this.#clock.now() - this.#shortAt!) >= RETAKE_EVERY) this.#take();
    if (!this.isShort) {
      try {
        return job();
      } catch (error) {
        if (!isFull(error)) throw error;
      }
      this.#reserve.release();
      this.#shortAt = this.#clock.now();
      // The log starts over once the store's file has all of it.
      this.#db.prepare("PRAGMA wal_checkpoint").get();
    }
    return makesRoom ? job() : this.#withoutGrowing(job);
  }

  [Symbol.dispose](): void {
    this.#reserve.release();
  }

  #take(): void {
    this.#shortAt = this.#reserve.take() ? undefined : this.#clock.now();
  }

  #withoutGrowing<T>(job: () => T): T {
    const { max_page_count: most } = this.#db.prepare("PRAGMA max_page_count").get()!;
    // SQLite takes a smaller number for the file's present size.
    this.#db.exec("PRAGMA max_page_count = 1");
    try {
      return job();
    } finally {
      this.#db.exec(`PRAGMA max_page_count = ${most}`);
    }
  }
}
