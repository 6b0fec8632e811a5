import type { DocumentView } from "../../protocol/json/draft.ts";
import type { Json } from "../../protocol/json/json.ts";
import type { Operation, Patch } from "../../protocol/json/patch.ts";
import type { DocumentEvent } from "../../protocol/optimistic/local_documents.ts";
import { LATEST } from "./latest.ts";
import { tierOf, UPDATES, updatesIn } from "./stored_text.ts";
import { StoredUpdate } from "./update.ts";
import { Weights } from "./weights.ts";

/** How a log has changed since it was last brought up to date. */
export interface LogChange {
  readonly added: StoredUpdate[];
  /** Those of `added` that only take the place of updates which the log has had. */
  readonly compactions: Set<StoredUpdate>;
  /** Those of `added` that came alone, and so can be removed without taking others' edits along. */
  readonly singles: Set<StoredUpdate>;
  /** The sound updates that a compaction removed without taking them in, by its key. */
  readonly dropped: Map<string, StoredUpdate[]>;
  /** Whether an update has gone, other than by a compaction that the log saw. */
  mayHaveLost: boolean;
}

/**
 * The updates that a text's document shows, pending ones included. It follows the document's patches,
 * so that an edit costs its own size.
 */
export class UpdateLog {
  weights: Weights = new Weights();
  #updates = new Map<string, StoredUpdate>();
  /** The patches since `catchUp`. Unset if the document has changed in another way too. */
  #patches: Patch[] | undefined;

  get all(): StoredUpdate[] {
    return [...this.#updates.values()];
  }

  /** The update for a stored value, which is checked anew only if the log does not have it. */
  updateOf(key: string, value: Json): StoredUpdate {
    const known = this.#updates.get(key);
    return known?.value === value ? known : new StoredUpdate(key, value);
  }

  note(event: DocumentEvent): void {
    if (event.kind === "acknowledged") return;
    const patch = "patch" in event && event.patch.filter(([, path]) => path[0] !== LATEST);
    if (patch && patch.every(isOfOneKey)) this.#patches?.push(patch);
    else this.#patches = undefined;
  }

  /** Throws if the document is not a text. */
  catchUp(document: { readonly view: DocumentView }): LogChange {
    const change: LogChange = {
      added: [],
      compactions: new Set(),
      singles: new Set(),
      dropped: new Map(),
      mayHaveLost: false,
    };
    if (this.#patches) { for (const patch of this.#patches) this.#follow(patch, change); }
    else this.#compare(document.view, change);
    this.#patches = [];
    return change;
  }

  clear(): void {
    this.#updates = new Map();
    this.#patches = undefined;
    this.weights = new Weights();
  }

  #follow(patch: Patch, change: LogChange): void {
    const removed: StoredUpdate[] = [];
    let compaction: StoredUpdate | undefined;
    for (const operation of patch) {
      const key = operation[1][1] as string;
      const known = this.#updates.get(key);
      const update = operation[0] === "set" ? this.updateOf(key, operation[2]) : undefined;
      if (known === update) continue;
      if (known) {
        this.#updates.delete(key);
        this.weights.count(known, -1);
        removed.push(known);
      }
      if (!update) continue;
      this.#add(update);
      change.added.push(update);
      if (patch.length === 1 && !known) change.singles.add(update);
      if (!known && tierOf(key) !== "edit") compaction = update;
    }
    if (removed.length === 0) return;
    if (!compaction) return void (change.mayHaveLost = true);
    const dropped = removed.filter((update) => !update.error && !compaction.covers(update));
    if (dropped.length > 0) change.dropped.set(compaction.key, dropped);
    if (dropped.length > 0 || compaction.error) change.mayHaveLost = true;
    else change.compactions.add(compaction);
  }

  #compare(view: DocumentView, change: LogChange): void {
    const stored = Object.entries(updatesIn(view.peek([])));
    const updates = stored.map(([key, value]) => this.updateOf(key, value));
    const before = this.#updates;
    this.clear();
    for (const update of updates) {
      this.#add(update);
      if (before.get(update.key) === update) continue;
      change.added.push(update);
      if (tierOf(update.key) === "edit") change.singles.add(update);
    }
    change.mayHaveLost = updates.length - change.added.length < before.size;
  }

  #add(update: StoredUpdate): void {
    this.#updates.set(update.key, update);
    this.weights.count(update, 1);
  }
}

function isOfOneKey([kind, path]: Operation): boolean {
  return (kind === "set" || kind === "delete") && path.length === 2 && path[0] === UPDATES &&
    typeof path[1] === "string";
}
