import { ValidationError } from "./errors.ts";
import {
  deepFreeze,
  formatPath,
  isJsonObject,
  type Json,
  memberOf,
  type Path,
  setMember,
  valueAt,
} from "./json.ts";
import type { Operation, Patch } from "./patch.ts";

/** Hears of each member that leaves or enters a document. `key` is absent for the root. */
export type Meter = (sign: 1 | -1, member: Json, key?: string | number) => void;

type Container = Json[] | Record<string, Json>;

function misfit(path: Path, problem: string): ValidationError {
  const message = `Can't change ${formatPath(path)}: ${problem}`;
  return new ValidationError(message, { code: "patch", path });
}

/**
 * A document under patches. Values handed out are frozen and share what did not change. A container
 * is copied once between two reads of `value`, so a run of patches costs what they change.
 */
export class Draft {
  #sealed: Json | undefined;
  #current: Json | undefined;
  #sinceSealed: Patch[] = [];
  /** The copies that nobody else has seen. They alone are not frozen. */
  #copies: Container[] = [];

  constructor(value: Json | undefined) {
    this.#current = this.#sealed = deepFreeze(value);
  }

  /** The document now, or `undefined` if it is absent. */
  get value(): Json | undefined {
    if (this.#sinceSealed.length > 0) {
      for (const copy of this.#copies) Object.freeze(copy);
      this.#sealed = this.#current;
      this.#sinceSealed = [];
      this.#copies = [];
    }
    return this.#sealed;
  }

  get exists(): boolean {
    return this.#current !== undefined;
  }

  /** Applies all of `patch`, or throws a `ValidationError` and applies none of it. */
  apply(patch: Patch, meter?: Meter): void {
    // Sealing now and then bounds the patches that are kept for `undo`.
    if (this.#sinceSealed.length >= 1024) void this.value;
    this.#sinceSealed.push(patch);
    try {
      for (const operation of patch) this.#perform(operation, meter);
    } catch (error) {
      this.undo();
      throw error;
    }
  }

  /** Takes back the patch just applied. `value` must not have been read since. */
  undo(): void {
    this.#sinceSealed.pop();
    this.#current = this.#sealed;
    this.#copies = [];
    for (const patch of this.#sinceSealed) for (const operation of patch) this.#perform(operation);
    void this.value;
  }

  #perform(operation: Operation, meter?: Meter): void {
    const path = operation[1];
    const old = valueAt(this.#current, path);
    switch (operation[0]) {
      case "set":
        return this.#put(path, deepFreeze(operation[2]), meter);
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
        // Item by item, since a long list would overflow the stack as arguments.
        const tail = index === list.length ? [] : list.splice(index);
        for (const item of items) {
          list.push(deepFreeze(item));
          meter?.(1, item, index);
        }
        for (let i = 0; i < remove; i++) meter?.(-1, tail[i], index);
        for (let i = remove; i < tail.length; i++) list.push(tail[i]);
      }
    }
  }

  #put(path: Path, value: Json | undefined, meter?: Meter): void {
    const depth = path.length - 1;
    const parent = depth < 0 ? undefined : this.#own(path, depth, undefined, meter);
    const old = parent ? memberOf(parent, path[depth]) : this.#current;
    this.#attach(parent, path, depth, value);
    if (!meter) return;
    const key = memberKey(parent, path[depth]);
    if (old !== undefined) meter(-1, old, key);
    if (value !== undefined) meter(1, value, key);
  }

  /** Makes the container at `path`'s first `length` keys writable, creating what is missing. */
  #own(path: Path, length: number, empty: Json[] | undefined, meter?: Meter): Container {
    let parent: Container | undefined;
    for (let depth = -1; depth < length; depth++) {
      const node = parent ? memberOf(parent, path[depth]) : this.#current;
      if (node !== undefined && (typeof node !== "object" || node === null)) {
        throw misfit(path, `${formatPath(path.slice(0, depth + 1))} is not an object or an array`);
      }
      let own = node as Container | undefined;
      if (own === undefined || !Object.isExtensible(own)) {
        // Spread, because `slice` is a hundred times slower on a frozen array.
        if (own) own = Array.isArray(own) ? [...own] : { ...own };
        else {
          own = depth === length - 1 && empty ? empty : {};
          meter?.(1, own, memberKey(parent, path[depth]));
        }
        this.#copies.push(own);
        this.#attach(parent, path, depth, own);
      }
      parent = own;
    }
    return parent!;
  }

  #attach(parent: Container | undefined, path: Path, depth: number, value: Json | undefined): void {
    const key = path[depth];
    if (!parent) this.#current = value;
    else if (Array.isArray(parent)) {
      if (typeof key !== "number" || key > parent.length) {
        throw misfit(path, `an array of ${parent.length} has no such index`);
      }
      if (value === undefined) parent.splice(key, 1);
      else parent[key] = value;
    } else if (value === undefined) delete parent[key];
    else setMember(parent, key, value);
  }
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
