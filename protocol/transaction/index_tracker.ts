import { ValidationError } from "../errors/errors.ts";
import type { DocumentView } from "../json/draft.ts";
import { formatPath, type Path } from "../json/json.ts";
import type { BlindWrite } from "../json/patch.ts";
import { anchorAt, findItem, type ItemAnchor, type ItemWrite } from "./item_anchor.ts";

/** What a run is about to do at a path. With `"look"` it only asks where the path leads. */
export type PathUse = BlindWrite | "update" | "read" | "look";

/** The items that one write's earlier runs have written through. It lasts through all its runs. */
export type Anchors = Map<string, ItemAnchor>;

export function hasIndex(path: Path): boolean {
  // `some` is slow on a frozen array.
  for (let i = 0; i < path.length; i++) if (typeof path[i] === "number") return true;
  return false;
}

/** Whether this use of a path leaves the run knowing all that is under it. */
export function revealsAll(use: PathUse): boolean {
  return use === "read" || use === "set" || use === "update";
}

/**
 * Makes the indexes of one run, in one document, mean the items that the write's first run saw. An
 * index into an array that the run has itself read or replaced is its own choice, and is left alone.
 */
export class IndexTracker {
  /** Whether a write has gone through a tracked index, and so holds only while the document does. */
  hasWritten = false;
  readonly #name: string;
  readonly #anchors: Anchors;
  /** The document before the run's own writes, which would make items harder to tell apart. */
  readonly #original: DocumentView | undefined;
  /** Where each anchored item is. It is looked for once. */
  readonly #found = new Map<string, number>();
  readonly #knownPaths = new Set<string>();
  /** How often the run has deleted an item, after which the same index means another. */
  #shifts = 0;

  constructor(name: string, anchors: Anchors, original?: DocumentView) {
    this.#name = name;
    this.#anchors = anchors;
    this.#original = original;
  }

  /** Records that the run knows all that is under `path`. */
  noteKnown(path: Path): void {
    this.#knownPaths.add(JSON.stringify(path));
  }

  /** `path` with each index moved to where its item is now. Throws if an item is gone. */
  follow(current: DocumentView, path: Path, use: PathUse): Path {
    const followed = [...path];
    const isWrite = use !== "read" && use !== "look";
    for (let depth = 0; depth < path.length; depth++) {
      if (this.#knownPaths.has(JSON.stringify(path.slice(0, depth)))) break;
      const index = path[depth];
      if (typeof index !== "number") continue;
      const key = JSON.stringify([this.#name, this.#shifts, path.slice(0, depth + 1)]);
      const anchor = this.#anchors.get(key);
      if (!anchor && !isWrite) continue;
      const above = followed.slice(0, depth);
      const view = this.#viewOf(above, current);
      const list = view.peek(above);
      if (anchor) {
        const write = itemWrite(use, depth === path.length - 1);
        const found = this.#found.get(key) ??
          (Array.isArray(list) ? findItem(anchor, list, write) : undefined);
        if (found === undefined || (anchor.isUntrusted && found !== index)) {
          throw itemGone(path.slice(0, depth + 1));
        }
        this.#found.set(key, followed[depth] = found);
      } else if (Array.isArray(list)) {
        this.#anchors.set(key, anchorAt(list, index, (i) => view.at([...above, i])));
        this.#found.set(key, index);
      } else continue;
      this.hasWritten ||= isWrite;
    }
    if (use === "delete" && typeof path.at(-1) === "number") this.#shifts++;
    return followed;
  }

  /** The original, for as long as the array at `path` has the same items in both. */
  #viewOf(path: Path, current: DocumentView): DocumentView {
    const lengthIn = (view: DocumentView) => (view.peek(path) as ArrayLike<unknown>)?.length;
    const original = this.#shifts === 0 ? this.#original : undefined;
    return original && lengthIn(original) === lengthIn(current) ? original : current;
  }
}

function itemWrite(use: PathUse, isOfItem: boolean): ItemWrite {
  return use === "increment" || (use === "delete" && isOfItem) ? use : "edit";
}

function itemGone(path: Path): ValidationError {
  const message = `The item that was at ${formatPath(path)} has been removed, replaced or moved`;
  return new ValidationError(message, { code: "absent", path });
}
