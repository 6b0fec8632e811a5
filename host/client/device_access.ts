// What a host does with its device's store by itself: before it has a worker, and after that has gone.
import { type Clock, systemClock } from "../../protocol/async/clock.ts";
import { type DID, isWellFormedDID } from "../../protocol/identity/did.ts";
import type { DevicePlatform, DeviceStore } from "../../storage/device/store/device_store.ts";
import { openPlatform } from "../../storage/device/lifecycle/open_platform.ts";
import { wipe } from "../../storage/device/lifecycle/wipe.ts";
import { patiently } from "../../storage/device/store/store_errors.ts";
import "../handles/common_chunk.ts";

/** The owner of the store that says who last logged in to a server. It holds no token. */
const LOGINS = "logins";
const LAST = "last";

export interface DeviceAccessOptions {
  readonly url: string;
  readonly persist?: boolean | string;
  readonly clock?: Clock;
  /** Stands in for the real device. */
  readonly open?: (owner: string) => DevicePlatform;
}

export class DeviceAccess {
  readonly #options: DeviceAccessOptions;

  constructor(options: DeviceAccessOptions) {
    this.#options = options;
  }

  /** Who last connected with a token and `persist`, unless they have signed out. */
  lastLogin(): Promise<DID | undefined> {
    return this.#use(LOGINS, ({ store }) => lastIn(store)).catch(() => undefined);
  }

  /** A store that fails shows in the client's `device`. */
  async rememberLogin(principal: DID): Promise<void> {
    await this.#use(LOGINS, async ({ store }) => {
      if (await lastIn(store) === principal) return;
      await store.write({ unless: [], erase: [], entries: new Map([[LAST, principal]]) });
    }).catch(() => {});
  }

  forgetLogin(principal: DID): Promise<void> {
    return this.#use(LOGINS, async ({ store }) => {
      if (await lastIn(store) !== principal) return;
      await store.write({ unless: [], erase: [LAST], entries: new Map() });
    });
  }

  /** Ends the principal's other tabs, and leaves nothing of theirs on the device. */
  async signOut(principal: DID, { isLogin }: { isLogin: boolean }): Promise<void> {
    try {
      try {
        await this.#use(principal, wipe);
      } finally {
        if (isLogin) await this.forgetLogin(principal);
      }
    } catch (error) {
      // A browser that allows no storage has kept nothing, and the app has not asked it to.
      if (this.#options.persist || (error as { code?: string }).code !== "open") throw error;
    }
  }

  async #use<T>(owner: string, job: (platform: DevicePlatform) => Promise<T>): Promise<T> {
    const { url, persist, clock = systemClock, open } = this.#options;
    const platform = open?.(owner) ?? await openPlatform({ url, owner, persist });
    try {
      return await patiently(clock, () => job(platform));
    } finally {
      platform.store.close();
      platform.tabs.close();
    }
  }
}

async function lastIn(store: DeviceStore): Promise<DID | undefined> {
  const [last] = await store.get([LAST]);
  return isWellFormedDID(last) ? last : undefined;
}
