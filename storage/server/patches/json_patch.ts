// Turns a JSON Patch (RFC 6902) into operations on one document.
import { ValidationError } from "../../../protocol/errors/errors.ts";
import {
  copyJson,
  formatPath,
  isJsonObject,
  type Json,
  memberOf,
  type Path,
} from "../../../protocol/json/json.ts";
import type { Operation, Patch } from "../../../protocol/json/patch.ts";
import type { Pointer, Step } from "./json_patch_steps.ts";
import { isContainer, type Node, open, type OpenArray, OpenObject, valueOf } from "./overlay.ts";
import type { PatchBudget } from "./patch_budget.ts";

/** Shifting so many of an array's items takes about as long as copying one byte of JSON. */
const ITEMS_PER_BYTE = 16;

/** What a pointer leads to. Its container exists, and `node` may not. */
type Place =
  & { readonly path: Path; readonly node: Node | undefined }
  & (
    | { readonly object: OpenObject; readonly key: string }
    | { readonly array: OpenArray; readonly index: number }
  );

/** The operations that do to `document` what the steps say. Throws if one of them does not apply. */
export function fromJsonPatch(document: Json, steps: readonly Step[], budget: PatchBudget): Patch {
  const translation = new Translation(document, budget);
  for (const step of steps) translation.take(step);
  return translation.operations;
}

/** Whether a step may go through a part of the document that is far larger than the step. */
export function readsInBulk(step: Step): boolean {
  return "from" in step || (step.op === "test" && isContainer(step.value));
}

/** Follows the document through the steps, since each depends on what those before it left. */
class Translation {
  readonly operations: Operation[] = [];
  /** Its one member, with the empty key, is the document. */
  readonly #top: OpenObject;
  readonly #budget: PatchBudget;

  constructor(document: Json, budget: PatchBudget) {
    this.#top = new OpenObject({ "": document });
    this.#budget = budget;
  }

  take(step: Step): void {
    switch (step.op) {
      case "add":
        return this.#add(this.#place(step.path), step.value);
      case "remove":
        return this.#remove(this.#existing(step.path));
      case "replace":
        return this.#set(this.#existing(step.path), step.value);
      case "test":
        return test(this.#place(step.path), step.value);
      case "copy":
      case "move": {
        const source = this.#existing(step.from);
        if (step.op === "move" && isSameValue(step.from, step.path)) return;
        const original = valueOf(source.node!);
        this.#budget.payToCopy(original);
        // A copy, since the stored document's parts may be changed in place.
        const value = copyJson(original, step.path);
        if (step.op === "move") this.#remove(source);
        return this.#add(this.#place(step.path), value);
      }
    }
  }

  #place(pointer: Pointer): Place {
    let place: Place = { object: this.#top, key: "", path: [], node: this.#top.get("") };
    const path: Path[number][] = [];
    for (const key of pointer) {
      const parent = open(place.node);
      if (!parent) throw misfit(path, "there is no object or array");
      put(place, parent);
      if (parent instanceof OpenObject) {
        path.push(key);
        place = { object: parent, key, path, node: parent.get(key) };
      } else {
        const { length } = parent.items;
        const index = key === "-" ? length : /^(0|[1-9]\d*)$/.test(key) ? Number(key) : Infinity;
        if (index > length) throw misfit([...path, key], `an array of ${length} has no such index`);
        path.push(index);
        place = { array: parent, index, path, node: parent.items[index] };
      }
    }
    return place;
  }

  #existing(pointer: Pointer): Place {
    const place = this.#place(pointer);
    if (place.node === undefined) throw misfit(place.path, "there is no value");
    return place;
  }

  #set(place: Place, value: Json): void {
    put(place, value);
    this.operations.push(["set", place.path, value]);
  }

  #add(place: Place, value: Json): void {
    if ("array" in place) this.#splice(place, [value], 0);
    else this.#set(place, value);
  }

  #remove(place: Place): void {
    if ("array" in place) return this.#splice(place, [], 1);
    place.object.set(place.key, undefined);
    this.operations.push(["delete", place.path]);
  }

  #splice(
    { array, index, path }: Place & { index: number; array: OpenArray },
    items: Json[],
    remove: number,
  ): void {
    this.#budget.spend((array.items.length - index) / ITEMS_PER_BYTE);
    array.items.splice(index, remove, ...items);
    this.operations.push(["splice", path.slice(0, -1), items, index, remove]);
  }
}

function put(place: Place, node: Node): void {
  if ("array" in place) place.array.items[place.index] = node;
  else place.object.set(place.key, node);
}

function test({ node, path }: Place, expected: Json): void {
  const isAlike = node !== undefined && isContainer(node) === isContainer(expected);
  if (isAlike && isSameValue(valueOf(node), expected)) return;
  const message = `The patch's test failed: ${formatPath(path)} does not have that value`;
  throw new ValidationError(message, { code: "test", path });
}

/** Unlike `equal`, it ignores the order of an object's keys. */
function isSameValue(a: Json | undefined, b: Json | undefined): boolean {
  if (Array.isArray(a) && Array.isArray(b)) {
    return a.length === b.length && a.every((item, i) => isSameValue(item, b[i]));
  }
  if (!isJsonObject(a) || !isJsonObject(b)) return a === b;
  const keys = Object.keys(a);
  return keys.length === Object.keys(b).length &&
    keys.every((key) => isSameValue(a[key], memberOf(b, key)));
}

function misfit(path: Path, problem: string): ValidationError {
  const message = `The patch does not fit the document at ${formatPath(path)}: ${problem}`;
  return new ValidationError(message, { code: "patch", path });
}
