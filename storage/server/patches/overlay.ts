// A JSON value with changes laid over it. A `Draft` would copy each object that it changes, which
// for a small patch to a large document costs far more than the patch.
import {
  isJsonObject,
  type Json,
  type JsonObject,
  memberOf,
  setMember,
} from "../../../protocol/json/json.ts";

/** A value that is as it was given, or a container that may have been changed. */
export type Node = Json | OpenObject | OpenArray;

export class OpenObject {
  readonly #base: JsonObject;
  /** `undefined` marks a member that was removed. */
  readonly #changed = new Map<string, Node | undefined>();

  constructor(base: JsonObject) {
    this.#base = base;
  }

  get(key: string): Node | undefined {
    return this.#changed.has(key) ? this.#changed.get(key) : memberOf(this.#base, key);
  }

  set(key: string, member: Node | undefined): void {
    this.#changed.set(key, member);
  }

  get value(): Json {
    const value = {};
    for (const key of new Set([...Object.keys(this.#base), ...this.#changed.keys()])) {
      const member = this.get(key);
      if (member !== undefined) setMember(value, key, valueOf(member));
    }
    return value;
  }
}

export class OpenArray {
  readonly items: Node[];

  constructor(base: readonly Json[]) {
    this.items = [...base];
  }

  get value(): Json {
    return this.items.map(valueOf);
  }
}

function isOpen(node: Node | undefined): node is OpenObject | OpenArray {
  return node instanceof OpenObject || node instanceof OpenArray;
}

/** A node as a container that can be changed, unless it is no container. */
export function open(node: Node | undefined): OpenObject | OpenArray | undefined {
  if (isOpen(node)) return node;
  if (Array.isArray(node)) return new OpenArray(node);
  return isJsonObject(node) ? new OpenObject(node) : undefined;
}

/** A node as JSON, which shares the parts that were not opened. */
export function valueOf(node: Node): Json {
  return isOpen(node) ? node.value : node;
}

/** Whether a node is an object or an array. */
export function isContainer(node: Node | undefined): boolean {
  return typeof node === "object" && node !== null;
}
