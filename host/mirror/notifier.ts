import { DocumentEntry, type Entry } from "./entries.ts";

/** After this many tellings of large values, it starts to find out whether they are all in one task. */
const BURST = 16;

/** Tells the listeners of the entries that have changed. */
export class Notifier {
  readonly #nextTask: () => Promise<unknown>;
  #dirty: Entry[] = [];
  #toldThisTick = false;
  #largeTellings = 0;

  /** `nextTask` resolves once this thread has been back to its event loop. */
  constructor(nextTask: () => Promise<unknown>) {
    this.#nextTask = nextTask;
  }

  changed(entry: Entry): void {
    entry.followers?.emit();
    if (entry.dirty || entry.holds === 0) return;
    entry.dirty = true;
    this.#dirty.push(entry);
  }

  notify(): void {
    const dirty = this.#dirty;
    if (dirty.length === 0) return;
    this.#dirty = [];
    for (const entry of dirty) {
      entry.dirty = false;
      entry.listeners.emit();
      if (entry instanceof DocumentEntry && !entry.dirty) entry.forgetPatches();
    }
  }

  /**
   * Tells of a turn's first write at once, as a text field needs, and of the rest together at its end.
   * A listener that reads a large value has it copied, so a long loop of awaits that keeps changing
   * one is told of when it is over.
   */
  notifyOfWrite(): void {
    if (this.#dirty.length === 0 || this.#toldThisTick || this.#isInBurst()) return;
    this.#toldThisTick = true;
    queueMicrotask(() => {
      this.#toldThisTick = false;
      this.notify();
    });
    this.notify();
  }

  /** Events have come from the worker, so a new task has begun. */
  taskBegan(): void {
    this.#largeTellings = 0;
  }

  #isInBurst(): boolean {
    if (this.#largeTellings >= 2 * BURST) return true;
    if (!this.#dirty.some((entry) => entry instanceof DocumentEntry && entry.isLarge)) return false;
    if (++this.#largeTellings === BURST) {
      this.#nextTask().then(() => {
        this.taskBegan();
        this.notify();
      }, () => {});
    }
    return false;
  }
}
