import type { Version } from "../../../protocol/document/commit.ts";
import { toErrorData } from "../../../protocol/errors/error_data.ts";
import type { DID } from "../../../protocol/identity/did.ts";
import { parseHash } from "../../../protocol/input/blob_hash.ts";
import type { Json } from "../../../protocol/json/json.ts";
import { SetMap } from "../../../protocol/util/set_map.ts";
import type { StagedChanges } from "../commit/commit_hook.ts";
import type { Tasks } from "../rounds/tasks.ts";
import type { Session } from "../sessions/session.ts";
import { View } from "../views/view.ts";
import type { TellWatchers, ViewSource } from "../views/views.ts";

/** Its version is its value, since a hash has only one size. */
class BlobView extends View {
  protected readonly stop: () => void;

  constructor(stop: () => void) {
    super();
    this.stop = stop;
  }

  update(size: number | null): void {
    if (`${size}` !== this.version) this.show([["set", [], size]], `${size}`);
  }
}

/**
 * The view `["blob", hash]`. A handler reads it to hold a blob, so its commit conflicts if the blob has
 * been deleted since.
 */
export class BlobViews implements ViewSource {
  readonly #tasks: Tasks;
  /** Each view is here under its space, and under its space and hash. */
  readonly #open = new SetMap<string, BlobView>();

  constructor(tasks: Tasks) {
    this.#tasks = tasks;
  }

  audienceOf(): string {
    return "";
  }

  open({ space, actor: { principal } }: Session, [given]: readonly Json[]): View {
    const hash = parseHash(given);
    const keys = [space, `${space} ${hash}`];
    const view: BlobView = new BlobView(() => keys.forEach((key) => this.#open.delete(key, view)));
    for (const key of keys) this.#open.add(key, view);
    this.#tasks.withSpace({ space, principal }, async ({ isPurging }, { store }) => {
      const blob = isPurging ? undefined : await store.readBlob({ space, key: hash });
      view.update(blob?.size ?? null);
    }).catch((error) => view.fail(toErrorData(error)));
    return view;
  }

  /** Call it in the task that has stored or removed a blob. */
  changed(space: DID, hash: string, size: number | null): void {
    for (const view of this.#open.get(`${space} ${hash}`)) view.update(size);
  }

  committed({ erased }: StagedChanges): TellWatchers | undefined {
    if (erased.length === 0) return undefined;
    return () => {
      for (const { space } of erased) {
        for (const view of this.#open.get(space.did)) view.update(null);
      }
    };
  }

  holds(view: View, version: Version | null): boolean {
    return view.version === version;
  }
}
