// What a device must provide: a store, and a way for its tabs to know of each other. A tab is one
// running client. There is one of each for a server and a principal.
import type { Stop } from "../../../protocol/async/listeners.ts";
import type { Json } from "../../../protocol/json/json.ts";

export type StoredValue = string | Uint8Array;

/** One atomic change. A store must need no code to run in its tab to finish it, since tabs get frozen. */
export interface StoreChange {
  /** If any of these keys exists, nothing is changed. */
  readonly unless: readonly string[];
  /** Every key that starts with one of these is removed first, and its bytes are overwritten. */
  readonly erase: readonly string[];
  /** The keys to set, or with `undefined` to remove. */
  readonly entries: ReadonlyMap<string, StoredValue | undefined>;
}

/** An ordered table that all tabs share. Its methods reject with a `StoreError`. */
export interface DeviceStore {
  /** The values of some keys, as of one moment. */
  get(keys: readonly string[]): Promise<(StoredValue | undefined)[]>;
  /** The keys that start with `prefix` and their values, in the order of the keys, as of one moment. */
  scan(prefix: string): Promise<[key: string, value: StoredValue][]>;
  /** Resolves when the change is on the disk, or with `false` if `unless` has stopped it. */
  write(change: StoreChange): Promise<boolean>;
  close(): void;
}

export interface Tabs {
  /** Takes a lock if it is free. It is held until the result is called, or this tab ends. */
  tryLock(name: string): Promise<Stop | undefined>;
  /** Sends a message to the other tabs. They get one tab's messages in order. */
  post(message: Json): void;
  listen(listener: (message: Json) => void): void;
  /** Frees this tab's locks, and stops listening. */
  close(): void;
}

export interface DevicePlatform {
  readonly store: DeviceStore;
  readonly tabs: Tabs;
}
