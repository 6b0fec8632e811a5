import type { DocumentName } from "../document/document_name.ts";
import { ValidationError } from "../errors/errors.ts";
import type { DocumentView } from "../json/draft.ts";
import { formatPath, type Path } from "../json/json.ts";
import type { BlindWrite } from "../json/patch.ts";
import { anchorAt, findItem, type ItemAnchor } from "./item_anchor.ts";

/** What a run is about to do at a path. With `"look"` it only asks where the path leads. */
export type PathUse = BlindWrite | "update" | "read" | "look";

/** The items that one write's earlier runs have written through. It lasts through all its runs. */
export type Anchors = Map<string, ItemAnchor>;

export function hasIndex(path: Path): boolean {
  return path.some((key) => typeof key === "number");
}

/**
 * Makes the indexes of one run, in one document, mean the items that the write's first run saw. An
 * index into an array that the run has itself read is the run's own choice, and is left alone.
 */
export class IndexTracker {
  /** Whether a write has gone through a tracked index, and so holds only while the document does. */
  hasWritten = false;
  readonly #name: DocumentName;
  readonly #anchors: Anchors;
  /** Where each anchored item is. It is looked for once, before the run changes it. */
  readonly #found = new Map<string, number>();
  readonly #pathsRead = new Set<string>();
  /** How often the run has deleted an item, after which the same index means another. */
  #shifts = 0;

  constructor(name: DocumentName, anchors: Anchors) {
    this.#name = name;
    this.#anchors = anchors;
  }

  noteRead(path: Path): void {
    this.#pathsRead.add(JSON.stringify(path));
  }

  /** `path` with each index moved to where its item is now. Throws if an item is gone. */
  follow(view: DocumentView, path: Path, use: PathUse): Path {
    const followed = [...path];
    const isWrite = use !== "read" && use !== "look";
    for (let depth = 0; depth < path.length; depth++) {
      if (this.#pathsRead.has(JSON.stringify(path.slice(0, depth)))) break;
      const index = path[depth];
      if (typeof index !== "number") continue;
      const above = followed.slice(0, depth);
      const list = view.peek(above);
      const key = JSON.stringify([this.#name, this.#shifts, path.slice(0, depth + 1)]);
      if (this.#anchors.has(key)) {
        const found = this.#found.get(key) ??
          (Array.isArray(list)
            ? findItem(this.#anchors.get(key)!, list, depth === path.length - 1 ? use : undefined)
            : undefined);
        if (found === undefined) throw itemGone(path.slice(0, depth + 1));
        this.#found.set(key, followed[depth] = found);
      } else if (isWrite && Array.isArray(list) && index < list.length) {
        this.#anchors.set(key, anchorAt(list, index, (i) => view.at([...above, i])));
        this.#found.set(key, index);
      } else continue;
      this.hasWritten ||= isWrite;
    }
    if (use === "delete" && typeof path.at(-1) === "number") this.#shifts++;
    return followed;
  }
}

function itemGone(path: Path): ValidationError {
  const message = `The item that was at ${formatPath(path)} has been removed or replaced`;
  return new ValidationError(message, { code: "absent", path });
}
