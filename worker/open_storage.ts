import { abortable, type WaitOptions } from "../protocol/async/abortable.ts";
import type { DID } from "../protocol/identity/did.ts";
import type { LinkStatus } from "../protocol/wire/connection_status.ts";
import type { Credential } from "../protocol/identity/login.ts";
import { checkFunction } from "../protocol/input/options.ts";
import { socketUrl } from "../protocol/input/socket_url.ts";
import { MemoryClient } from "../storage/client/memory_client.ts";
import { webSocketTransport } from "../storage/client/websocket_transport.ts";
import { StorageManager } from "../storage/replica/storage_manager.ts";

/** Which server to reach, and as whom. */
export interface LinkOptions extends WaitOptions {
  /** The server's URL. */
  readonly url: string | URL;
  /** The principal to act as: an `Identity`, or the `did` and `token` source of a login. */
  readonly identity: Credential;
  /** Hears of each change in the link's state, from the first dial on. */
  readonly onStatus?: (status: LinkStatus) => void;
}

export const LINK_OPTIONS: readonly string[] = ["url", "identity", "onStatus", "signal"];

/** Starts dialing. The caller closes the manager's `client`. */
export function openStorage({ url, identity, onStatus }: LinkOptions): StorageManager {
  const client = new MemoryClient({ transport: webSocketTransport(socketUrl(url)) });
  if (onStatus !== undefined) {
    checkFunction(onStatus, "onStatus");
    client.subscribeStatus(onStatus);
  }
  return new StorageManager({ client, signer: identity });
}

/** Keeps the space's session open from now on. Rejects if that is refused. */
export async function holdSpace(
  storage: StorageManager,
  space: DID,
  options: WaitOptions,
): Promise<void> {
  const replica = storage.open(space);
  replica.hold();
  const failure = await abortable(options, () => replica.session.verdict());
  if (failure) throw storage.authorizationError(space) ?? failure;
}

/** Connects for one job. */
export async function withStorage<T>(
  options: LinkOptions,
  job: (storage: StorageManager) => Promise<T>,
): Promise<T> {
  const storage = openStorage(options);
  try {
    return await abortable(options, () => job(storage));
  } finally {
    storage.client.close();
  }
}
