import type { StoreError } from "../../protocol/errors/errors.ts";
import type { Json } from "../../protocol/json/json.ts";
import type {
  DevicePlatform,
  StoreChange,
  StoredValue,
} from "../../storage/device/store/device_store.ts";
import { storeFailure } from "../../storage/device/store/store_errors.ts";
import type { ManualClock } from "./manual_clock.ts";
import { Pipe } from "./pipe.ts";

/** One tab's use of a `TestDevice`. */
export interface TestTab extends DevicePlatform {
  /** Carries the store's answers and the other tabs' messages. Hold it to freeze the tab's side of them. */
  readonly pipe: Pipe;
  /** Ends the tab as a kill would. A change that the store has not carried out yet is lost. */
  kill(): void;
}

/** A device whose store is in memory, and answers by a test's clock. It outlives its tabs. */
export class TestDevice {
  readonly rows = new Map<string, StoredValue>();
  /** While it is set, every change fails with it. */
  failure: StoreError | undefined;
  /** A change fails as on a full disk if it makes `text` grow, and to more than this. */
  capacity = Infinity;
  latency = () => 0;
  writes = 0;
  /** Called as a tab's change reaches the store, and when it has been carried out. It may kill the tab. */
  onWrite?: (tab: TestTab, step: "before" | "after") => void;
  /** Called with each try of a lock, and whether the tab got it. */
  onLock?: (tab: TestTab, name: string, isTaken: boolean) => void;
  readonly #clock: ManualClock;
  /** As a real store does, it takes the calls of all tabs in the order in which they were made. */
  readonly #toStore: Pipe;
  readonly #locks = new Map<string, object>();
  readonly #listeners = new Map<Pipe, (message: Json) => void>();

  constructor(clock: ManualClock) {
    this.#clock = clock;
    this.#toStore = new Pipe(clock, () => this.latency());
  }

  /** All that the store holds, to search in. */
  get text(): string {
    return JSON.stringify([...this.rows]);
  }

  open(): TestTab {
    const pipe = new Pipe(this.#clock, () => this.latency());
    let isOpen = true;
    const call = <T>(job: () => T): Promise<T> =>
      new Promise((resolve, reject) =>
        this.#toStore.send(() => {
          if (!isOpen) return;
          try {
            const result = job();
            pipe.send(() => isOpen && resolve(result));
          } catch (error) {
            pipe.send(() => isOpen && reject(error));
          }
        })
      );
    const close = () => {
      isOpen = false;
      this.#listeners.delete(pipe);
      for (const [name, holder] of this.#locks) if (holder === pipe) this.#locks.delete(name);
    };
    const tab: TestTab = {
      pipe,
      kill: close,
      store: {
        get: (keys) => call(() => keys.map((key) => this.rows.get(key))),
        scan: (prefix) =>
          call(() =>
            [...this.rows].filter(([key]) => key.startsWith(prefix))
              .sort(([a], [b]) => a < b ? -1 : 1)
          ),
        write: (change) =>
          call(() => {
            this.onWrite?.(tab, "before");
            const isWritten = isOpen && this.#write(change);
            if (isWritten) this.onWrite?.(tab, "after");
            return isWritten;
          }),
        close,
      },
      tabs: {
        tryLock: (name) =>
          call(() => {
            this.onLock?.(tab, name, !this.#locks.has(name));
            if (this.#locks.has(name)) return undefined;
            this.#locks.set(name, pipe);
            return () => void (this.#locks.get(name) === pipe && this.#locks.delete(name));
          }),
        post: (message) => {
          const text = JSON.stringify(message);
          for (const other of isOpen ? this.#listeners.keys() : []) {
            if (other !== pipe) other.send(() => this.#listeners.get(other)?.(JSON.parse(text)));
          }
        },
        listen: (listener) => void this.#listeners.set(pipe, listener),
        close,
      },
    };
    return tab;
  }

  #write({ unless, erase, entries }: StoreChange): boolean {
    if (this.failure) throw this.failure;
    if (unless.some((key) => this.rows.has(key))) return false;
    const before = this.capacity < Infinity && { rows: [...this.rows], size: this.text.length };
    for (const key of erase.length > 0 ? [...this.rows.keys()] : []) {
      if (erase.some((prefix) => key.startsWith(prefix))) this.rows.delete(key);
    }
    for (const [key, value] of entries) {
      if (value === undefined) this.rows.delete(key);
      else this.rows.set(key, value);
    }
    if (before && this.text.length > Math.max(this.capacity, before.size)) {
      this.rows.clear();
      for (const [key, value] of before.rows) this.rows.set(key, value);
      throw storeFailure("full");
    }
    this.writes++;
    return true;
  }
}
