import type { Clock, Timer } from "../../protocol/async/clock.ts";
import { Listeners } from "../../protocol/async/listeners.ts";
import type { PosternError } from "../../protocol/errors/errors.ts";
import type { Json } from "../../protocol/json/json.ts";
import type { DevicePlatform, DeviceStore, StoredValue, Tabs } from "./store/device_store.ts";
import { patiently, storeFailure } from "./store/store_errors.ts";

/** The wait before a change that has failed is tried again. */
const RETRY = 5_000;

/** How long after a tab has announced a change the others wait for its news. */
const SILENCE = 10_000;

/** A message to the other tabs. Each part has kinds of its own. */
export type News = readonly [kind: string, ...details: Json[]];

/** The next change to the store, as the parts put it together. */
export class DeviceBatch {
  readonly unless: string[] = [];
  readonly erase: string[] = [];
  readonly entries: Map<string, StoredValue | undefined> = new Map();
  /** What the other tabs are told once it is on the disk. */
  readonly news: News[] = [];
  /** Each hears whether it was written. A part whose share was not must add it to the next batch. */
  readonly outcomes: ((isWritten: boolean) => void)[] = [];
  /** Set by a part whose changes take another batch after this one. */
  isPartial = false;
  /** Set by a part that has the later parts wait for the next batch. */
  isSealed = false;
}

/** The seam for something that is kept on the device. */
export interface DevicePart {
  /** Reads what `collect` needs. It is called again until it returns nothing, in the tick of `collect`. */
  prepare?(): Promise<void> | undefined;
  /** Adds what must go even if the store can't be read. That batch has no `unless`. */
  collectErasures?(batch: DeviceBatch): void;
  /** Adds what has changed since the last batch. */
  collect?(batch: DeviceBatch): void;
  heard?(news: News): void;
  /** A batch was stopped by its `unless`. The next is collected when this has resolved. */
  refused?(): Promise<void>;
  /** Reads the store again, since news or a read may have been lost. */
  reread?(): Promise<unknown>;
}

/** One tab's use of the device's store. It writes what its parts have changed, one batch at a time. */
export class Device {
  readonly parts: DevicePart[] = [];
  readonly tabs: Tabs;
  readonly clock: Clock;
  /** Why the last call to the store failed, unless a later one has succeeded. */
  error: PosternError | undefined;
  readonly errorListeners: Listeners = new Listeners();
  isClosed = false;
  readonly #store: DeviceStore;
  /** Why this tab will not use the store again. */
  #ending: PosternError | undefined;
  #writing: Promise<unknown> = Promise.resolve();
  /** The batch that is to be collected when the one under way has ended. */
  #next: Promise<void> | undefined;
  /** The changes that other tabs have announced, and sent no news of yet. */
  readonly #announced = new Map<string, Timer>();
  #timer: { readonly timer: Timer; readonly delay: number } | undefined;

  constructor({ store, tabs }: DevicePlatform, clock: Clock) {
    this.#store = store;
    this.tabs = tabs;
    this.clock = clock;
    tabs.listen((message) => {
      for (const news of message as unknown as News[]) {
        this.#followAnnouncement(news);
        for (const part of this.parts) if (!this.isClosed) part.heard?.(news);
      }
    });
  }

  /** Reads from the store. A failure rejects, and is also the device's `error`. */
  async use<T>(job: (store: DeviceStore) => Promise<T>): Promise<T> {
    if (this.#ending) throw this.#ending;
    try {
      return await patiently(this.clock, () => job(this.#store));
    } catch (error) {
      this.#setError(error as PosternError);
      this.saveWithin(RETRY);
      throw error;
    }
  }

  /** The JSON in a row. A row that is damaged ends this tab's use of the store, and is removed for the next. */
  parse<T>(key: string, value: StoredValue, isValid: (parsed: T) => unknown): T | undefined {
    try {
      const parsed = JSON.parse(value as string);
      if (isValid(parsed)) return parsed;
    } catch { /* reported below, without the row's text */ }
    this.fail(storeFailure("damaged", "a row does not parse"));
    const entries = new Map([[key, undefined]]);
    this.#store.write({ unless: [], erase: [], entries }).catch(() => {});
  }

  /** Shows damage that the next change mends. */
  reportDamage(cause: string): void {
    this.#setError(storeFailure("damaged", cause));
  }

  /** Whether the store may have a change of which this tab has had no news. */
  get awaitsNews(): boolean {
    return this.#announced.size > 0;
  }

  /** From now on this tab keeps nothing, though it still erases what it must. */
  fail(error: PosternError): void {
    this.#setError(this.#ending ??= error);
  }

  tell(...news: News[]): void {
    if (news.length > 0 && !this.isClosed) this.tabs.post(news as unknown as Json);
  }

  /** Has the changes so far written within `delay` milliseconds, or when a failing store is next tried. */
  saveWithin(delay: number): void {
    if (this.error) delay = RETRY;
    if (this.isClosed || this.#next || (this.#timer && this.#timer.delay <= delay)) return;
    this.#timer?.timer.cancel();
    this.#timer = { timer: this.clock.after(delay, () => this.save().catch(() => {})), delay };
  }

  /** Resolves when the changes so far are on the disk. */
  save(): Promise<void> {
    this.#timer?.timer.cancel();
    this.#timer = undefined;
    if (this.#next) return this.#next;
    const next = this.#next = this.#writing.then(() => {
      this.#next = undefined;
      return this.#write();
    });
    this.#writing = next.catch(() => this.saveWithin(RETRY));
    return next;
  }

  close(): void {
    this.isClosed = true;
    this.#timer?.timer.cancel();
    for (const timer of this.#announced.values()) timer.cancel();
    this.#store.close();
    this.tabs.close();
  }

  async #write(): Promise<void> {
    while (!this.isClosed) {
      const preparing = this.parts.values().map((part) => part.prepare?.()).find(Boolean);
      if (preparing) {
        await preparing.catch(async (error) => {
          await this.#erase();
          throw error;
        });
        continue;
      }
      const batch = new DeviceBatch();
      // A tab that only erases has no next batch.
      for (const part of this.parts) if (!batch.isSealed || this.#ending) part.collect?.(batch);
      // An empty change finds out whether a store that has failed works again.
      const isProbe = this.error && !this.#ending;
      const isIdle = batch.entries.size + batch.erase.length === 0 && !isProbe;
      const id = batch.news.length > 0 && !isIdle && !this.#ending && this.clock.token(6);
      if (id) this.tell(["changing", id]);
      let isWritten = false;
      try {
        if (this.#ending) await this.#erase(batch.erase);
        isWritten = isIdle || await this.use((store) => store.write(batch));
      } finally {
        for (const hear of batch.outcomes) hear(isWritten);
      }
      if (isWritten) {
        this.tell(...batch.news, ...id ? [["changed", id] as const] : []);
        if (batch.isPartial) continue;
        if (isIdle || !this.error) return;
        this.#setError(undefined);
        return this.#reread();
      }
      await Promise.all(this.parts.map((part) => part.refused?.()));
    }
  }

  /** Erases `prefixes` and what the parts must, without reading the store. */
  async #erase(prefixes: readonly string[] = []): Promise<void> {
    const batch = new DeviceBatch();
    for (const prefix of prefixes) batch.erase.push(prefix);
    for (const part of this.parts) part.collectErasures?.(batch);
    if (batch.erase.length === 0) return;
    await patiently(this.clock, () => this.#store.write(batch));
    for (const hear of batch.outcomes) hear(true);
  }

  /** A tab may be killed or frozen between a change and its news. */
  #followAnnouncement([kind, id]: News): void {
    const forget = () => {
      this.#announced.get(id as string)?.cancel();
      this.#announced.delete(id as string);
    };
    if (kind === "changed" || kind === "changing") forget();
    if (kind !== "changing" || this.isClosed) return;
    this.#announced.set(id as string, this.clock.after(SILENCE, () => (forget(), this.#reread())));
  }

  #reread(): void {
    for (const part of this.parts) part.reread?.().catch(() => {});
  }

  #setError(error: PosternError | undefined): void {
    error = this.#ending ?? error;
    if (this.error === error || this.isClosed) return;
    this.error = error;
    this.errorListeners.emit();
  }
}
