import type { Draft } from "../json/draft.ts";
import type { Operation, Patch } from "../json/patch.ts";
import { schemaVersionOf, statesVersion } from "../schema/schema_version.ts";
import { type Anchors, hasIndex, IndexTracker } from "../transaction/index_tracker.ts";
import type { Position } from "./position.ts";

/**
 * One write's patch to one document, until the server answers. If the document changes under a patch
 * that has indexes, the write will run again. Meanwhile the patch shows on the items that it was made for.
 */
export class PendingPatch {
  readonly position: Position;
  readonly patch: Patch;
  /** Whether it has been shown at other indexes than its own, or left out for its schema version. */
  hasMoved = false;
  /** Set by `anchor`. */
  #anchors: Anchors | undefined;

  constructor(position: Position, patch: Patch) {
    this.position = position;
    this.patch = patch;
  }

  /** Makes the next `showOn` note the items that the patch touches, and later ones follow them. */
  anchor(): void {
    this.#anchors = new Map();
  }

  showOn(draft: Draft): void {
    if (isForOtherVersion(this.patch, draft)) return void (this.hasMoved = true);
    if (!this.#anchors) return tryApply(draft, this.patch);
    const indexes = new IndexTracker("", this.#anchors);
    for (const operation of this.patch) {
      const moved = follow(operation, draft, indexes);
      this.hasMoved ||= moved !== operation;
      if (moved) tryApply(draft, [moved]);
    }
  }
}

/** Such a patch will be refused or made again. Shown, it would pass the document off as its version. */
function isForOtherVersion(patch: Patch, draft: Draft): boolean {
  const [first] = patch;
  return patch.length > 1 && statesVersion(first) && draft.exists &&
    first[2] !== schemaVersionOf(draft.peek([]));
}

export function hasIndexes(patch: Patch): boolean {
  return patch.some((operation) => operation[0] === "splice" || hasIndex(operation[1]));
}

/** A patch that does not fit is left out of the view. The server has the last word on it. */
export function tryApply(draft: Draft, patch: Patch): void {
  try {
    draft.apply(patch);
    draft.keep();
  } catch { /* the draft is unchanged */ }
}

/** The same operation on the same items, or `undefined` if one is gone. */
function follow(operation: Operation, draft: Draft, indexes: IndexTracker): Operation | undefined {
  const [kind, path] = operation;
  const full = kind === "splice" ? [...path, operation[3]] : path;
  const use = kind === "splice" ? "delete" : kind === "default" ? "set" : kind;
  let found;
  try {
    found = indexes.follow(draft, full, use);
  } catch {
    return undefined;
  }
  if (found.every((key, i) => key === full[i])) return operation;
  return kind === "splice"
    ? [kind, found.slice(0, -1), operation[2], found.at(-1) as number, operation[4]]
    : [kind, found, ...operation.slice(2)] as unknown as Operation;
}
