import { type DocumentView, Draft } from "../../protocol/json/draft.ts";
import type { Json, Path } from "../../protocol/json/json.ts";
import type { Operation, Patch } from "../../protocol/json/patch.ts";
import { tryApply } from "../../protocol/optimistic/pending_patch.ts";
import { currentView, isOtherVersion } from "../../protocol/schema/current_view.ts";
import { parse } from "../../protocol/schema/parse.ts";
import type { Schema } from "../../protocol/schema/parts.ts";
import { partAround } from "../../protocol/schema/paths.ts";
import { statesVersion } from "../../protocol/schema/schema_version.ts";
import type { DocumentEntry } from "../mirror/entries.ts";
import type { CellAddress } from "../writes/cell_address.ts";

/** Below this many members, copying an object at each change costs too little to avoid. */
const LARGE = 256;
/** An array's items are copied about this many times as fast as an object's members. */
const ARRAY_SPEED = 16;

/** A large object or array in a document. */
interface Container {
  readonly entry: DocumentEntry;
  readonly path: Path;
  /** What a copy of it costs, in members. */
  readonly weight: number;
}

type Content =
  | { readonly value: Json | undefined }
  | { readonly previous: Snapshot; readonly patches: readonly Patch[] };

/**
 * A document's value at one revision, made only if someone reads it. Handing out a frozen value means
 * that the next change must copy the container that it touches. So without this, a subscriber would
 * make each new key of a large object cost as much as all the keys before it.
 */
export class Snapshot {
  readonly #container: Container;
  readonly #revision: number;
  /** How many patches there have been since the container was weighed. */
  readonly #age: number;
  #content: Content;

  private constructor(container: Container, age: number, content: Content) {
    this.#container = container;
    this.#revision = container.entry.revision;
    this.#age = age;
    this.#content = content;
  }

  /** A snapshot of the document now, if its latest change was to a large container at or under `path`. */
  static ifLarge(
    entry: DocumentEntry,
    { path, schema }: CellAddress,
    patches: readonly Patch[],
  ): Snapshot | undefined {
    // A migration may make anything of a change to an older document.
    if (schema && isOtherVersion(schema, entry.copy.view.peek([]))) return undefined;
    const [kind, changed] = patches.at(-1)?.at(-1) ?? [];
    if (!changed || !startsWith(changed, path)) return undefined;
    const deepest = kind === "push" ? changed.length : changed.length - 1;
    for (let depth = path.length; depth <= deepest; depth++) {
      const above = changed.slice(0, depth);
      const weight = weigh(entry.copy.view.peek(above));
      if (weight < LARGE) continue;
      entry.isLarge = true;
      return new Snapshot({ entry, path: above, weight }, 0, { value: entry.copy.value });
    }
  }

  get isMade(): boolean {
    return "value" in this.#content;
  }

  get value(): Json | undefined {
    if ("value" in this.#content) return this.#content.value;
    const { entry } = this.#container;
    const value = entry.revision === this.#revision ? entry.copy.value : this.#replay();
    this.#content = { value };
    return value;
  }

  /**
   * The document now, given the patches since this snapshot. It is `undefined` unless they change only
   * members of the container, which still fit `schema`; and once there are as many as a copy is worth.
   */
  after(patches: readonly Patch[], schema: Schema | undefined): Snapshot | undefined {
    const { entry, path, weight } = this.#container;
    const age = this.#age + patches.length;
    const isToMember = ([kind, changed]: Operation) =>
      startsWith(changed, path) &&
      (changed.length > path.length
        ? !schema || fits(schema, entry.copy.view, changed.slice(0, path.length + 1))
        : kind === "push" && !schema);
    if (age > weight || (schema && isOtherVersion(schema, entry.copy.view.peek([])))) {
      return undefined;
    }
    const isDeferred = (operation: Operation) => statesVersion(operation) || isToMember(operation);
    if (!patches.every((patch) => patch.every(isDeferred))) return undefined;
    return new Snapshot(this.#container, age, { previous: this, patches });
  }

  #replay(): Json | undefined {
    const steps: (readonly Patch[])[] = [];
    let content = this.#content;
    for (; !("value" in content); content = content.previous.#content) steps.push(content.patches);
    const draft = new Draft(content.value);
    for (const patches of steps.reverse()) for (const patch of patches) tryApply(draft, patch);
    return draft.value;
  }
}

function startsWith(path: Path, start: Path): boolean {
  return start.every((key, i) => key === path[i]);
}

function weigh(container: Json | undefined): number {
  if (Array.isArray(container)) return container.length / ARRAY_SPEED;
  return typeof container === "object" && container ? Object.keys(container).length : 0;
}

/** Whether the smallest part of the document that holds `path` and can be checked by itself fits. */
function fits(schema: Schema, stored: DocumentView, path: Path): boolean {
  try {
    const document = currentView(schema, stored);
    const part = partAround(schema, document, path);
    const value = document.at(part.path);
    if (value !== undefined) parse(part.schema, value, part.path);
    return true;
  } catch {
    return false;
  }
}
