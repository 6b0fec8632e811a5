import type { AccessList } from "../../protocol/access/access_list.ts";
import type { DID } from "../../protocol/identity/did.ts";
import type { Signer } from "../../protocol/identity/identity.ts";
import type { Replica } from "../../storage/replica/replica.ts";
import type { StorageManager } from "../../storage/replica/storage_manager.ts";

/** One space, as a runtime sees it. */
export type SpaceCopy = Pick<
  Replica,
  | "denial"
  | "failure"
  | "statusListeners"
  | "find"
  | "observe"
  | "pendingRows"
  | "pendingCounts"
  | "windowRows"
  | "session"
  | "repeatFailedLoads"
>;

/**
 * What a runtime runs on: a client's storage manager, or the server's replicas as one actor sees
 * them.
 */
export interface RunnerStorage extends
  Pick<
    StorageManager,
    | "principal"
    | "speculates"
    | "commit"
    | "callServer"
    | "newSpaceKey"
    | "synced"
    | "authorizationError"
    | "spaceAccessError"
    | "subscribeSpaceAccessChange"
  > {
  /** Set on the server, whose runtime takes its events from clients that it does not trust. */
  readonly serves?: boolean;
  /** Set on the server, to tell apart the clients for which it runs. */
  readonly viewer?: string;
  /** Set on a client that keeps its writes on a device. */
  readonly keeper?: StorageManager["keeper"];
  /** Both are set on a client, whose queries across spaces show its pending writes. */
  readonly copyListeners?: StorageManager["copyListeners"];
  readonly all?: StorageManager["all"];
  open(space: DID): SpaceCopy;
  find(space: DID): SpaceCopy | undefined;
  createSpace(list: AccessList, key: Signer): Promise<DID>;
}
