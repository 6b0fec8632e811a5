import type { DID } from "../protocol/did.ts";
import { documentName, type Scope } from "../protocol/document_name.ts";
import type { RetryResult } from "../protocol/retry_result.ts";
import type { StorageManager } from "../storage/replica/storage_manager.ts";
import { Cell, Computed } from "./cell.ts";
import { DocumentSources } from "./document_sources.ts";
import { Scheduler } from "./scheduler.ts";
import { SpaceAccessWatch } from "./space_access_watch.ts";

/** Runs computations over one storage manager's replicas. The storage manager may outlive it. */
export class Runtime implements Disposable {
  readonly storage: StorageManager;
  readonly scheduler = new Scheduler();
  readonly sources: DocumentSources;
  readonly spaceAccessWatch: SpaceAccessWatch;

  constructor(storage: StorageManager) {
    this.storage = storage;
    this.sources = new DocumentSources(storage);
    this.spaceAccessWatch = new SpaceAccessWatch(storage, this.scheduler);
  }

  cell<T = unknown>(space: DID, id: string, { scope }: { scope?: Scope } = {}): Cell<T> {
    return new Cell(this, { space, name: documentName(id, scope), path: [] });
  }

  computed<T>(compute: () => T): Computed<T> {
    return new Computed(this, compute);
  }

  /** The principal on whose demand a computation runs. On a client, always its own. */
  homeSpacePrincipalFor(): DID | undefined {
    return this.storage.principal;
  }

  retrySpaceAccess(space: DID): Promise<RetryResult> {
    return this.storage.retrySpaceAccess(space);
  }

  [Symbol.dispose](): void {
    this.spaceAccessWatch.dispose();
  }
}
