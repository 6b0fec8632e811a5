import type { DID } from "../../../protocol/identity/did.ts";
import { SetMap } from "../../../protocol/util/set_map.ts";
import type { Store } from "../store/store.ts";

/** Tells a principal's streams when the log may have a new grant or revoke for them. */
export class AccessFeed {
  readonly #waiting = new SetMap<string, () => void>();

  /** `store`, with each write that logs a change of access announced, even if it is in doubt. */
  observe(store: Store): Store {
    return {
      ...store,
      write: (changes) => {
        const written = store.write(changes);
        const { access } = changes;
        return !access?.length ? written : written.finally(() => {
          for (const { grantee } of access) this.wake(grantee);
        });
      },
    };
  }

  /** Without a `grantee`, anyone may have news. */
  wake(grantee?: string): void {
    for (const key of grantee ? [grantee] : this.#waiting.keys()) {
      for (const wake of this.#waiting.get(key)) {
        wake();
      }
    }
  }

  subscribe(principal: DID, wake: () => void): () => void {
    this.#waiting.add(principal, wake);
    return () => this.#waiting.delete(principal, wake);
  }
}
