import type { DID } from "../../../protocol/identity/did.ts";
import { Identity } from "../../../protocol/identity/identity.ts";
import type { Login } from "../../../protocol/identity/login.ts";
import { holdSpace, withStorage } from "../../../worker/open_storage.ts";
import type { StorageManager } from "../../../storage/replica/storage_manager.ts";
import { BlobClient } from "../../client/blobs.ts";
import type { Intent } from "../connection/connection_monitor.ts";
import { type ClientFlags, spaceOf, withServer } from "../connection/session.ts";

/** The server's end of an export or an import. */
export interface Remote {
  readonly space: DID;
  readonly storage: StorageManager;
  readonly blobs: BlobClient;
  /** Fires when the job is over. */
  readonly signal: AbortSignal;
}

/** Opens the space, which throws its denial, runs `job`, and disconnects. */
export function withRemote<T>(
  flags: ClientFlags & { intent: Intent },
  job: (remote: Remote) => Promise<T>,
): Promise<T> {
  return withServer(flags, (link) => {
    const [space, { url, identity, signal }] = [spaceOf(flags, link), link];
    return withStorage(link, async (storage) => {
      await holdSpace(storage, space, link);
      const login = identity instanceof Identity ? undefined : identity as Login;
      const blobs = new BlobClient({ url: `${url}`, identity }, login);
      return await job({ space, storage, blobs, signal: signal! });
    });
  });
}
