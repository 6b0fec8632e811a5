import type { Stop } from "../../../protocol/async/listeners.ts";
import type { Json } from "../../../protocol/json/json.ts";
import { locks } from "../../../protocol/platform/platform.ts";
import type { Tabs } from "../store/device_store.ts";

/** The tabs of a browser, through Web Locks and a `BroadcastChannel`. */
export class WebTabs implements Tabs {
  readonly #name: string;
  readonly #channel: BroadcastChannel;
  readonly #held = new Set<Stop>();
  #isClosed = false;

  constructor(name: string) {
    this.#name = name;
    this.#channel = new BroadcastChannel(name);
  }

  tryLock(name: string): Promise<Stop | undefined> {
    return new Promise((resolve, reject) => {
      locks()!.request(`${this.#name} ${name}`, { ifAvailable: true }, (lock) => {
        if (!lock || this.#isClosed) return resolve(undefined);
        return new Promise<void>((release) => {
          const unlock = () => {
            this.#held.delete(unlock);
            release();
          };
          this.#held.add(unlock);
          resolve(unlock);
        });
      }).catch(reject);
    });
  }

  post(message: Json): void {
    if (!this.#isClosed) this.#channel.postMessage(message);
  }

  listen(listener: (message: Json) => void): void {
    this.#channel.onmessage = ({ data }) => listener(data);
  }

  close(): void {
    this.#isClosed = true;
    this.#channel.close();
    for (const unlock of this.#held) unlock();
  }
}
