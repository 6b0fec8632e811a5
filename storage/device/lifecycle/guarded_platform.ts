import type { Clock } from "../../../protocol/async/clock.ts";
import { ClosedError, type PosternError } from "../../../protocol/errors/errors.ts";
import type { Json } from "../../../protocol/json/json.ts";
import type { DevicePlatform, DeviceStore, StoredValue, Tabs } from "../store/device_store.ts";
import { patiently, storeFailure } from "../store/store_errors.ts";
import { currentLife, type Envelope, FORMAT, FORMAT_KEY, SIGNED_OUT } from "./store_life.ts";

/**
 * A platform that serves only the store's current life, and only in this release's format. Once it
 * can't, `ended` hears why, and every call to the store rejects with that error. It still hears a sign-out.
 */
export class GuardedPlatform implements DevicePlatform {
  readonly #real: DevicePlatform;
  readonly #ended: (error: PosternError) => void;
  #ending: PosternError | undefined;
  #endKey = "";
  #hasFormat = false;
  #listener: ((message: Json) => void) | undefined;

  constructor(real: DevicePlatform, ended: (error: PosternError) => void) {
    this.#real = real;
    this.#ended = ended;
  }

  /** Finds the current life. Nothing else may be called before it has resolved. */
  start(clock: Clock): Promise<void> {
    const started = patiently(clock, () => currentLife(this.#real.store)).then(
      ({ endKey, format }) => {
        this.#endKey = endKey;
        this.#hasFormat = format !== undefined;
        if (format === undefined || format === `${FORMAT}`) return;
        if (Number(format) > FORMAT) this.#end(storeFailure("format"));
        else this.#end(storeFailure("damaged", "it has no known format"));
      },
      (error) => this.#end(error),
    );
    this.#real.tabs.listen((envelope) => {
      const [format, message] = envelope as unknown as Envelope;
      if (format === FORMAT) return void (this.#ending || this.#listener?.(message as Json));
      if (message === SIGNED_OUT) this.#endBy(message);
      else started.then(() => this.#get([])).catch(() => {});
    });
    return started;
  }

  readonly store: DeviceStore = {
    get: (keys) => this.#get(keys),
    scan: async (prefix) => {
      if (this.#ending) throw this.#ending;
      // The check comes second, so a scan that has seen the next life is caught.
      return (await Promise.all([this.#real.store.scan(prefix), this.#get([])]))[0];
    },
    write: async ({ unless, erase, entries }) => {
      if (this.#ending) throw this.#ending;
      if (!this.#hasFormat) entries = new Map(entries).set(FORMAT_KEY, `${FORMAT}`);
      unless = [this.#endKey, ...unless];
      const isWritten = await this.#real.store.write({ unless, erase, entries });
      if (isWritten) this.#hasFormat = true;
      else await this.#get([]);
      return isWritten;
    },
    close: () => this.#real.store.close(),
  };

  readonly tabs: Tabs = {
    tryLock: async (name) => this.#ending ? undefined : await this.#real.tabs.tryLock(name),
    post: (message) => void (this.#ending || this.#real.tabs.post([FORMAT, message])),
    listen: (listener) => void (this.#listener = listener),
    close: () => this.#real.tabs.close(),
  };

  async #get(keys: readonly string[]): Promise<(StoredValue | undefined)[]> {
    if (this.#ending) throw this.#ending;
    const [cause, ...values] = await this.#real.store.get([this.#endKey, ...keys]);
    if (cause !== undefined) this.#endBy(cause);
    if (this.#ending) throw this.#ending;
    return values;
  }

  #endBy(cause: StoredValue): void {
    if (cause !== SIGNED_OUT) return this.#end(storeFailure("format"));
    this.#end(new ClosedError("Another tab has signed out", { code: SIGNED_OUT }));
  }

  #end(error: PosternError): void {
    if (this.#ending?.code !== SIGNED_OUT) this.#ended(this.#ending = error);
  }
}
