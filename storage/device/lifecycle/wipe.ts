import type { DevicePlatform } from "../store/device_store.ts";
import { currentLife, ENDED_NOTICE, SIGN_OUT_NOTICE, SIGNED_OUT } from "./store_life.ts";

/** Ends a store's tabs, and erases all that it holds, in whichever format. */
export async function wipe({ store, tabs }: DevicePlatform): Promise<void> {
  // First, so that no tab delivers the writes of the one that is signing out.
  tabs.post(SIGN_OUT_NOTICE);
  while (true) {
    const { endKey, ends } = await currentLife(store);
    const entries = new Map([...ends, [endKey, SIGNED_OUT]]);
    // For the tabs that have started since the first notice.
    if (await store.write({ unless: [endKey], erase: [""], entries })) {
      return tabs.post(ENDED_NOTICE);
    }
  }
}
