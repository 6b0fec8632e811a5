import { Listeners, type Stop } from "../../../protocol/async/listeners.ts";
import type { DID } from "../../../protocol/identity/did.ts";
import { SetMap } from "../../../protocol/util/set_map.ts";
import type { Store } from "../store/store.ts";

/** News of access for what has no session: lists of spaces, and streams. */
export class AccessFeed {
  /** Told when the log of access may have new entries, from this server or another. */
  readonly logListeners: Listeners = new Listeners();
  /** Told of the principals who have just been disabled or enabled. */
  readonly barListeners: Listeners<[ReadonlySet<DID>]> = new Listeners();
  readonly #onDisabled = new SetMap<DID, () => void>();

  /** `store`, with each write that logs a change of access announced, even if it is in doubt. */
  observe(store: Store): Store {
    return {
      ...store,
      write: (changes) => {
        const written = store.write(changes);
        return changes.access?.length ? written.finally(() => this.logListeners.emit()) : written;
      },
    };
  }

  disabled(principal: DID): void {
    for (const listener of this.#onDisabled.get(principal)) listener();
  }

  onDisabled(principal: DID, listener: () => void): Stop {
    this.#onDisabled.add(principal, listener);
    return () => this.#onDisabled.delete(principal, listener);
  }
}
