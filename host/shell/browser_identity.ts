import { createStore, get, update } from "idb-keyval";
import { Identity } from "../../protocol/identity/identity.ts";

type Stored = ConstructorParameters<typeof Identity>[0];

/**
 * This browser's identity under `name`, made at first use. The key is kept in IndexedDB, where no
 * script can read it. Clearing the site's data loses it for good, so this asks the browser not to
 * clear it by itself.
 */
export async function browserIdentity(name = "default"): Promise<Identity> {
  // Firefox asks the person, who may never answer.
  navigator.storage?.persist?.().catch(() => {});
  const store = createStore("postern", "identities");
  if (!await get(name, store)) {
    const { did, privateKey } = await Identity.generate();
    // In one transaction, so that two tabs which start together agree.
    await update<Stored>(name, (stored) => stored ?? { did, privateKey }, store);
  }
  return new Identity((await get<Stored>(name, store))!);
}
