import type { Stop } from "../../protocol/async/listeners.ts";
import type { DID } from "../../protocol/identity/did.ts";
import { type DocumentName, scopeOf } from "../../protocol/document/document_name.ts";
import type { DocumentView } from "../../protocol/json/draft.ts";
import type { Path } from "../../protocol/json/json.ts";
import type { OptimisticDocument } from "../../protocol/optimistic/optimistic_document.ts";
import type { Patch } from "../../protocol/json/patch.ts";
import { collectionQueried } from "../../protocol/query/page.ts";
import type { DocumentEvent } from "../../storage/replica/replica_document.ts";
import { runningAction, Source } from "../graph/graph.ts";
import type { Reader } from "../cells/resolve.ts";
import type { RunnerStorage, SpaceCopy } from "./runner_storage.ts";

/** One place in a document that actions depend on. They form a tree, so a patch finds its readers. */
class Place extends Source {
  children: Map<string, Place> | undefined;
  readonly #detach: () => void;

  constructor(detach: () => void) {
    super();
    this.#detach = detach;
  }

  child(key: string): Place {
    const children = this.children ??= new Map();
    let child = children.get(key);
    if (!child) {
      child = new Place(() =>
        children.get(key) === child && children.delete(key) && this.release()
      );
      children.set(key, child);
    }
    return child;
  }

  changedThroughout(): void {
    this.changed();
    for (const child of this.children?.values() ?? []) child.changedThroughout();
  }

  release(): void {
    if (!this.subs && !this.children?.size) this.#detach();
  }
}

function invalidate(root: Place, patch: Patch, document: DocumentView): void {
  const pushed = patch.reduce((sum, op) => sum + (op[0] === "push" ? op[2].length : 0), 0);
  for (const [kind, path] of patch) {
    // Removing an item moves those after it, and a change to a link moves all that is read through it.
    const link = path.indexOf("$link");
    const shifts = kind === "delete" && typeof path.at(-1) === "number";
    const depth = link >= 0 ? link : shifts ? path.length - 1 : path.length;
    let place: Place | undefined = root;
    for (let i = 0; place && i < depth; place = place.children?.get(String(path[i++]))) {
      place.changed();
    }
    const list = kind === "push" && link < 0 && place?.children && document.peek(path);
    if (!Array.isArray(list)) place?.changedThroughout();
    else {
      place!.changed();
      for (let i = list.length - pushed; i < list.length; i++) {
        place!.children!.get(String(i))?.changedThroughout();
      }
    }
  }
}

/**
 * A replica's copy of a document, or `undefined` if it is loading or denied. So a link into a
 * forbidden space does not fail its reader, while a document that can't be loaded otherwise does.
 */
export function copyIn(
  replica: SpaceCopy | undefined,
  name: DocumentName,
): OptimisticDocument | undefined {
  if (!replica || replica.denial) return undefined;
  const document = replica.find(name);
  const failure = replica.failure ?? document?.error;
  if (failure) throw failure;
  return document?.known ? document : undefined;
}

/** How computations read. A document is synced for as long as an action depends on a place in it. */
export class DocumentSources implements Reader {
  readonly #storage: RunnerStorage;
  readonly #roots = new Map<string, Place>();

  constructor(storage: RunnerStorage) {
    this.#storage = storage;
  }

  view(space: DID, name: DocumentName): DocumentView | undefined {
    // No patch has this key, so it stands for the document's loading, purging and failing alone.
    this.depend(space, name, AVAILABILITY);
    const replica = this.#storage.find(space);
    const view = copyIn(replica, name)?.view;
    const action = runningAction();
    if (action && !view && !replica!.denial) action.loading = true;
    return view;
  }

  depend(space: DID, name: DocumentName, path: Path): void {
    if (!runningAction()) return;
    const key = `${space} ${name}`;
    let place = this.#roots.get(key) ?? this.#follow(key, this.#storage.open(space), name);
    for (const step of path) place = place.child(String(step));
    place.scope = scopeOf(collectionQueried(name) ?? name);
    place.track();
  }

  #follow(key: string, replica: SpaceCopy, name: DocumentName): Place {
    const root = new Place(() => {
      for (const stop of stops.splice(0)) stop();
    });
    const hear = (event: DocumentEvent) => {
      const document = replica.find(name)!;
      // Our own write was in the view already.
      if (event.kind === "changed" && event.commit) return;
      const direct = event.kind === "written" || (event.kind === "changed" && !document.pending);
      if (direct) invalidate(root, event.patch, document.view);
      else root.changedThroughout();
    };
    let { failure, denial } = replica;
    const stops: Stop[] = [
      () => this.#roots.delete(key),
      replica.observe(name, hear),
      replica.statusListeners.add(() => {
        if (failure !== replica.failure || !denial !== !replica.denial) root.changedThroughout();
        ({ failure, denial } = replica);
      }),
    ];
    this.#roots.set(key, root);
    return root;
  }
}

const AVAILABILITY: Path = ["\0availability"];
