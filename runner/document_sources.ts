import type { Stop } from "../protocol/async/listeners.ts";
import type { DID } from "../protocol/did.ts";
import { type DocumentName, scopeOf } from "../protocol/document_name.ts";
import type { Json } from "../protocol/json.ts";
import type { Replica } from "../storage/replica/replica.ts";
import type { StorageManager } from "../storage/replica/storage_manager.ts";
import { runningAction, Source } from "./graph.ts";

/** Ties a document to the graph, and keeps it synced for as long as an action depends on it. */
class DocumentSource extends Source {
  readonly replica: Replica;
  readonly #stops: Stop[];

  constructor(replica: Replica, name: DocumentName, forget: Stop) {
    super();
    this.replica = replica;
    this.scope = scopeOf(name);
    let { failure } = replica;
    this.#stops = [
      forget,
      replica.observe(name, () => this.changed()),
      replica.statusListeners.add(() => {
        if (failure !== (failure = replica.failure)) this.changed();
      }),
    ];
  }

  release(): void {
    for (const stop of this.#stops.splice(0)) stop();
  }
}

/** How actions read documents. */
export class DocumentSources {
  readonly #storage: StorageManager;
  readonly #sources = new Map<string, DocumentSource>();

  constructor(storage: StorageManager) {
    this.#storage = storage;
  }

  /**
   * A document's local value. A denied one reads as absent, so that a link into a forbidden space
   * does not fail its reader; one that can't be loaded for another reason throws.
   */
  read(space: DID, name: DocumentName): Json | undefined {
    const replica = runningAction() ? this.#track(space, name) : this.#storage.find(space);
    if (!replica || replica.denial) return undefined;
    const document = replica.find(name);
    const failure = replica.failure ?? document?.error;
    if (failure) throw failure;
    return document?.known ? document.value : undefined;
  }

  #track(space: DID, name: DocumentName): Replica {
    const key = `${space} ${name}`;
    let source = this.#sources.get(key);
    if (!source) {
      source = new DocumentSource(this.#storage.open(space), name, () => this.#sources.delete(key));
      this.#sources.set(key, source);
    }
    source.track();
    return source.replica;
  }
}
