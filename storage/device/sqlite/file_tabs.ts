import type { Stop } from "../../../protocol/async/listeners.ts";
import type { Json } from "../../../protocol/json/json.ts";
import type { Tabs } from "../store/device_store.ts";
import type { DeviceFile } from "./device_file.ts";
import { LockFolder } from "./lock_folder.ts";

/** How often a tab looks for messages. */
const POLL = 50;
/** How many times an erasure waits that long for the other tabs to read theirs. */
const PATIENCE = 10;

/**
 * The clients that use one store in a file, in any processes. A message is a row for each recipient,
 * who removes it. Each holds a lock that shows that it is there, so a lone client writes no messages.
 */
export class FileTabs implements Tabs {
  readonly #file: DeviceFile;
  readonly #store: string;
  readonly #locks: LockFolder;
  readonly #recipientPrefix: string;
  readonly #self: string;
  #listener: ((message: Json) => void) | undefined;
  #timer: ReturnType<typeof setTimeout> | undefined;
  #isClosed = false;

  constructor(file: DeviceFile, store: string) {
    this.#file = file;
    this.#store = store;
    this.#locks = new LockFolder(`${file.path}-locks`);
    this.#recipientPrefix = `recipient ${store} `;
    this.#self = this.#recipientPrefix + crypto.randomUUID();
  }

  async join(): Promise<void> {
    await this.#file.transact("IMMEDIATE", () => {
      this.#locks.tryLock(this.#self);
      this.#sweep();
    });
  }

  tryLock(name: string): Promise<Stop | undefined> {
    let unlock: Stop | undefined;
    return this.#file.transact(
      "IMMEDIATE",
      () => this.#isClosed ? undefined : unlock ??= this.#locks.tryLock(`${this.#store} ${name}`),
    );
  }

  post(message: Json): void {
    const text = JSON.stringify(message);
    // A file that fails shows in the calls to its store.
    this.#file.transact("IMMEDIATE", () => {
      if (this.#othersAmong(this.#locks.names()).length === 0) return;
      for (const recipient of this.#othersAmong(this.#sweep())) {
        this.#file.sql("INSERT INTO messages VALUES (?, ?, ?)").run(this.#store, recipient, text);
      }
    }).catch(() => {});
  }

  listen(listener: (message: Json) => void): void {
    this.#listener = listener;
    if (this.#timer === undefined) this.#pollSoon();
  }

  /** Resolves when the store's tabs have read their messages, or one seems to be frozen. */
  async delivered(): Promise<void> {
    const hasUnread = () => {
      this.#sweep();
      return this.#file.sql("SELECT 1 FROM messages WHERE store = ?").get(this.#store);
    };
    for (let i = 0; i < PATIENCE && await this.#file.transact("IMMEDIATE", hasUnread); i++) {
      await new Promise((resolve) => setTimeout(resolve, POLL));
    }
  }

  close(): void {
    this.#isClosed = true;
    clearTimeout(this.#timer);
    this.#locks.unlockAll();
  }

  #othersAmong(locks: string[]): string[] {
    return locks.filter((name) => name.startsWith(this.#recipientPrefix) && name !== this.#self);
  }

  /** Removes what the tabs that have gone left behind. Returns the locks that are held. */
  #sweep(): string[] {
    const held = this.#locks.sweep();
    this.#file.sql("DELETE FROM messages WHERE recipient NOT IN (SELECT value FROM json_each(?))")
      .run(JSON.stringify(held));
    return held;
  }

  #pollSoon(): void {
    if (this.#isClosed) return;
    this.#timer = setTimeout(async () => {
      const messages = await this.#take().catch(() => []);
      this.#pollSoon();
      for (const message of messages) if (!this.#isClosed) this.#listener!(message);
    }, POLL);
  }

  async #take(): Promise<Json[]> {
    const file = this.#file;
    const mine = "FROM messages WHERE recipient = ?";
    if (!await file.transact("DEFERRED", () => file.sql(`SELECT 1 ${mine}`).get(this.#self))) {
      return [];
    }
    return await file.transact("IMMEDIATE", () => {
      const rows = file.sql(`SELECT message ${mine} ORDER BY rowid`).all(this.#self);
      file.sql(`DELETE ${mine}`).run(this.#self);
      return rows.map(({ message }) => JSON.parse(message as string));
    });
  }
}
