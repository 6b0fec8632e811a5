import { ValidationError } from "../errors/errors.ts";
import {
  deepFreeze,
  formatPath,
  isJsonObject,
  isNumbered,
  type Json,
  memberOf,
  type Path,
  setMember,
  valueAt,
} from "./json.ts";
import type { Operation, Patch } from "./patch.ts";

/** Hears of each member that leaves or enters a document. `key` is absent for the root. */
export type Meter = (sign: 1 | -1, member: Json, key?: string | number) => void;

/** Read access to parts of a document, which leaves the other parts cheap to change. */
export interface DocumentView {
  /** A part of the document, frozen. */
  at(path: Path): Json | undefined;
  /**
   * The same part as `at`, but not frozen. A later patch may change it, so the caller must not keep
   * it.
   */
  peek(path: Path): Json | undefined;
}

type Key = Path[number];
type Members = Record<string, Json>;
type Container = Json[] | Members;

/** What takes back one step of a patch, and then the steps before it. */
type Undo =
  & { readonly earlier: Undo | undefined }
  & (
    | { readonly list: Json[]; readonly range: Range }
    | { readonly parent: Members | undefined; readonly key: Key; readonly old: Json | undefined }
  );

function misfit(path: Path, problem: string): ValidationError {
  const message = `Can't change ${formatPath(path)}: ${problem}`;
  return new ValidationError(message, { code: "patch", path });
}

/**
 * A document under patches. Values handed out are frozen and share what did not change. A container
 * is copied once after it was handed out, and then changed in place, so a patch costs what it changes.
 */
export class Draft implements DocumentView {
  #root: Json | undefined;
  /** The copied containers that have not been handed out. No other container is unfrozen. */
  #copies: Container[] | undefined;
  /** Whether a copied container has left the document, and is kept alive only by `#copies`. */
  #hasGarbage = false;
  /** The last step of the last patch. */
  #undo: Undo | undefined;

  constructor(value: Json | undefined) {
    this.#root = deepFreeze(value);
  }

  /** The document now, or `undefined` if it is absent. */
  get value(): Json | undefined {
    if (this.#copies) {
      for (const copy of this.#copies) Object.freeze(copy);
      this.#copies = undefined;
    }
    this.#hasGarbage = false;
    this.keep();
    return this.#root;
  }

  get exists(): boolean {
    return this.#root !== undefined;
  }

  at(path: Path): Json | undefined {
    if (path.length === 0) return this.value;
    const part = valueAt(this.#root, path);
    if (!Object.isExtensible(part)) return part;
    deepFreeze(part);
    this.#copies = this.#copies?.filter(Object.isExtensible);
    return part;
  }

  peek(path: Path): Json | undefined {
    return valueAt(this.#root, path);
  }

  /** The JSON of a document that exists. */
  stringify(): string {
    return JSON.stringify(this.#root);
  }

  /** Applies all of `patch`, or throws a `ValidationError` and undoes it. */
  apply(patch: Patch, meter?: Meter): void {
    if (this.#hasGarbage) void this.value;
    this.keep();
    try {
      for (const operation of patch) this.#perform(operation, meter);
    } catch (error) {
      this.undo();
      throw error;
    }
  }

  /**
   * Undoes the last patch, unless `value` was read since. A restored key comes last in its object.
   */
  undo(): void {
    for (let step = this.#undo; step; step = step.earlier) {
      if ("list" in step) splice(step.list, step.range);
      else this.#assign(step.parent, step.key, step.old);
    }
    this.#undo = undefined;
    this.#hasGarbage = true;
  }

  /**
   * Makes the last patch final: `undo` no longer works, and the values that the patch replaced are
   * freed.
   */
  keep(): void {
    this.#undo = undefined;
  }

  #perform(operation: Operation, meter?: Meter): void {
    const path = operation[1];
    if (operation[0] === "set") return this.#put(path, deepFreeze(operation[2]), meter);
    const old = valueAt(this.#root, path);
    switch (operation[0]) {
      case "default":
        return old === undefined ? this.#put(path, deepFreeze(operation[2]), meter) : undefined;
      case "delete":
        return old === undefined ? undefined : this.#put(path, undefined, meter);
      case "increment": {
        if (old !== undefined && typeof old !== "number") throw misfit(path, "it is not a number");
        const sum = (old ?? 0) + operation[2];
        if (!Number.isFinite(sum)) throw misfit(path, "the sum is too large for JSON");
        return this.#put(path, sum, meter);
      }
      case "push":
      case "splice": {
        if (old !== undefined && !Array.isArray(old)) throw misfit(path, "it is not an array");
        const list = this.#own(path, path.length, [], meter) as Json[];
        const [, , items, index = list.length, remove = 0] = operation;
        if (index + remove > list.length) throw misfit(path, "the range is past the array's end");
        const removed = this.#splice(list, { index, remove, items: deepFreeze(items) });
        if (!meter) return;
        for (const item of removed) meter(-1, item, index);
        for (const item of items) meter(1, item, index);
      }
    }
  }

  #put(path: Path, value: Json | undefined, meter?: Meter): void {
    const depth = path.length - 1;
    const parent = depth < 0 ? undefined : this.#own(path, depth, undefined, meter);
    const old = this.#attach(parent, path, depth, value);
    if (!meter) return;
    const key = memberKey(parent, path[depth]);
    if (old !== undefined) meter(-1, old, key);
    if (value !== undefined) meter(1, value, key);
  }

  /** Makes the container at `path`'s first `length` keys writable, creating what is missing. */
  #own(path: Path, length: number, empty: Json[] | undefined, meter?: Meter): Container {
    let parent: Container | undefined;
    for (let depth = -1; depth < length; depth++) {
      const node = parent ? memberOf(parent, path[depth]) : this.#root;
      if (node !== undefined && (typeof node !== "object" || node === null)) {
        throw misfit(path, `${formatPath(path.slice(0, depth + 1))} is not an object or an array`);
      }
      let own = node as Container | undefined;
      if (own === undefined || !Object.isExtensible(own)) {
        // Spread, because `slice` is a hundred times slower on a frozen array.
        if (own) own = Array.isArray(own) ? [...own] : copyObject(own);
        else {
          own = depth === length - 1 && empty ? empty : {};
          meter?.(1, own, memberKey(parent, path[depth]));
        }
        if (this.#copies) this.#copies.push(own);
        else this.#copies = [own];
        this.#attach(parent, path, depth, own);
      }
      parent = own;
    }
    return parent!;
  }

  /** Puts `value` at one key of `parent`, or at the root, and returns what was there. */
  #attach(
    parent: Container | undefined,
    path: Path,
    depth: number,
    value: Json | undefined,
  ): Json | undefined {
    const key = parent ? path[depth] : "";
    if (Array.isArray(parent)) {
      if (typeof key !== "number" || key > parent.length) {
        throw misfit(path, `an array of ${parent.length} has no such index`);
      }
      const items = value === undefined ? [] : [value];
      return this.#splice(parent, { index: key, remove: key < parent.length ? 1 : 0, items })[0];
    }
    const old = parent ? memberOf(parent, key) : this.#root;
    this.#assign(parent, key, value);
    this.#undo = { earlier: this.#undo, parent, key, old };
    this.#noteRemoved(old);
    return old;
  }

  #assign(parent: Members | undefined, key: Key, member: Json | undefined): void {
    if (!parent) this.#root = member;
    else if (member === undefined) delete parent[key];
    else setMember(parent, key, member);
  }

  #splice(list: Json[], range: Range): Json[] {
    const removed = splice(list, range);
    const { index, items } = range;
    const back = { index, remove: items.length, items: removed };
    this.#undo = { earlier: this.#undo, list, range: back };
    for (const item of removed) this.#noteRemoved(item);
    return removed;
  }

  #noteRemoved(member: Json | undefined): void {
    if (typeof member === "object" && Object.isExtensible(member)) this.#hasGarbage = true;
  }
}

function copyObject(object: Record<string, Json>): Record<string, Json> {
  const keys = Object.keys(object);
  // Numbered keys come first, in order. A spread makes room for every number below them.
  const highest = isNumbered(keys[0] ?? "") ? Number(keys.findLast(isNumbered)) : 0;
  if (highest <= 4 * keys.length) return { ...object };
  const copy = {};
  for (const key of keys) setMember(copy, key, object[key]);
  return copy;
}

interface Range {
  readonly index: number;
  readonly remove: number;
  readonly items: readonly Json[];
}

function splice(list: Json[], { index, remove, items }: Range): Json[] {
  if (items.length <= 1024) return list.splice(index, remove, ...items);
  // So many arguments could overflow the stack.
  const tail = list.splice(index);
  for (const item of items) list.push(item);
  for (let i = remove; i < tail.length; i++) list.push(tail[i]);
  return tail.slice(0, remove);
}

function memberKey(
  parent: Container | undefined,
  key: string | number,
): string | number | undefined {
  return isJsonObject(parent) ? String(key) : parent && key;
}

/** `value` with one patch applied. */
export function patched(value: Json | undefined, patch: Patch): Json | undefined {
  const draft = new Draft(value);
  draft.apply(patch);
  return draft.value;
}

/**
 * A document that has only the `part` at `path`, after a patch within that part. Objects stand in for
 * all that is above it, so that nothing large is copied.
 */
export function patchedPart(path: Path, part: Json | undefined, patch: Patch): DocumentView {
  const draft = new Draft(
    path.reduceRight<Json | undefined>(
      (inner, key) => inner === undefined ? {} : { [key]: inner },
      part,
    ),
  );
  draft.apply(patch);
  return draft;
}
