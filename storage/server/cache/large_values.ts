// A large value is checked, measured and encoded once, in steps, before its commit is queued. The
// commit then finds the results here, and need not walk the value.
import type { Steps } from "../../../protocol/async/steps.ts";
import { heapSize, SLOT } from "../../../protocol/json/heap_size.ts";
import { Shape } from "../../../protocol/json/shape.ts";
import { acceptJson, type Json, type JsonObject, tooDeep } from "../../../protocol/json/json.ts";
import { MAX_NESTING } from "../../../protocol/errors/limits.ts";
import type { Operation, Patch } from "../../../protocol/json/patch.ts";
import { frameSize, jsonSize } from "./json_size.ts";

/** Bytes of JSON past which a document or a frame is parsed and encoded in steps. */
export const LARGE = 256 * 1024;

/** The heap of the values that one step encodes. */
const STEP_HEAP = 96 * 1024;

export interface Measures {
  /** As `jsonSize` counts it. */
  size: number;
  heap: number;
}

type Encoded = Measures & { text: string };

const measured = new WeakMap<object, Measures>();
const texts = new WeakMap<object, string>();

/** The measures of an array or object that `encodeInSteps` has checked. */
export function knownMeasures(value: unknown): Measures | undefined {
  return typeof value === "object" && value ? measured.get(value) : undefined;
}

/** The JSON of a value, if `prepareOperation` has made it. */
export function knownText(value: unknown): string | undefined {
  return typeof value === "object" && value ? texts.get(value) : undefined;
}

/** As `JSON.stringify`, at no cost for a value that was prepared. */
export function encodeValue(value: Json): string {
  return knownText(value) ?? JSON.stringify(value);
}

/** As `JSON.stringify`, at no cost for the values that were prepared. */
export function encodePatch(patch: Patch): string {
  if (!patch.some((operation) => knownText(operation[2]))) return JSON.stringify(patch);
  const list = (parts: string[]) => `[${parts.reduce((text, part) => `${text},${part}`)}]`;
  return list(patch.map((operation) => list((operation as readonly Json[]).map(encodeValue))));
}

/** Checks, measures and encodes an operation's value if that is large. Returns what forgets the text. */
export function* prepareOperation([, path, value]: Operation): Steps<(() => void) | undefined> {
  if (typeof value !== "object" || !value || heapSize(value, { limit: STEP_HEAP }) <= STEP_HEAP) {
    return;
  }
  texts.set(value, (yield* encodeInSteps(value, path.length)).text);
  return () => texts.delete(value);
}

/** The JSON of a value that lies `depth` levels down in a document. It throws as `acceptJson` does. */
export function* encodeInSteps(value: Json, depth = 0): Steps<Encoded> {
  if (typeof value === "string") return yield* encodeString(value);
  if (typeof value !== "object" || value === null) return encodeWhole(value, depth);
  if (depth >= MAX_NESTING) throw tooDeep();
  const keys = Array.isArray(value) ? undefined : Object.keys(value);
  const count = (keys ?? value as Json[]).length;
  const memberAt = (i: number) => (value as JsonObject)[keys ? keys[i] : i];
  const whole = { text: "", size: 2, heap: 0 };
  for (let from = 0, to = 0; from < count; from = to) {
    const options = { limit: STEP_HEAP, shapes: new Shape() };
    for (let heap = 0; to < count; to++) {
      heap += SLOT + (keys?.[to].length ?? 0) + heapSize(memberAt(to), options);
      if (heap > STEP_HEAP) break;
    }
    let part: Encoded;
    if (to > from) {
      const members = Array.from({ length: to - from }, (_, i) => memberAt(from + i));
      const run = keys ? Object.fromEntries(members.map((m, i) => [keys[from + i], m])) : members;
      const { text, size, heap } = encodeWhole(run, depth);
      part = { text: text.slice(1, -1), size: size - 2, heap };
    } else {
      const label = keys ? `${JSON.stringify(keys[to])}:` : "";
      const frame = frameSize(keys?.[to] ?? to);
      const { text, size, heap } = yield* encodeInSteps(memberAt(to++), depth + 1);
      part = { text: label + text, size: frame + size, heap: label.length + heap };
    }
    whole.text += (from > 0 ? "," : "") + part.text;
    whole.size += part.size;
    whole.heap += part.heap;
    yield;
  }
  measured.set(Object.freeze(value), { size: whole.size, heap: whole.heap });
  return { ...whole, text: keys ? `{${whole.text}}` : `[${whole.text}]` };
}

function encodeWhole(value: Json, depth: number): Encoded {
  acceptJson(value, depth);
  return { text: JSON.stringify(value), size: jsonSize(value), heap: heapSize(value) };
}

function* encodeString(value: string): Steps<Encoded> {
  let [text, size] = ["", 2];
  for (let from = 0, to; from < value.length; from = to) {
    to = from + STEP_HEAP;
    // Each half of a surrogate pair would be escaped.
    if (value.codePointAt(to - 1)! > 0xffff) to--;
    const part = value.slice(from, to);
    text += JSON.stringify(part).slice(1, -1);
    size += jsonSize(part) - 2;
    yield;
  }
  return { text: `"${text}"`, size, heap: heapSize(value) };
}
