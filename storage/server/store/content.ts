// Both stores keep a document as a value and a tail of later patches, so a write costs what it changes.
import type { Steps } from "../../../protocol/async/steps.ts";
import { Draft } from "../../../protocol/json/draft.ts";
import type { Patch } from "../../../protocol/json/patch.ts";
import { STEP_LENGTH, StepwiseParser } from "../../../protocol/json/stepwise_parser.ts";
import { encodeInSteps, encodePatch, encodeValue, LARGE } from "../cache/large_values.ts";

/** A document as a store has it. */
export interface Content {
  /** JSON, or `null` if the tail starts from an absent document. */
  readonly value: string | null;
  /** The JSON of each patch, with a comma before it. */
  readonly tail: string;
}

const PATCHES_IN_A_STEP = 256;

/** The content that a patch leaves if it overwrites its document. */
export function contentAfter(patch: Patch): Content {
  const [first, ...rest] = patch;
  return {
    value: first[0] === "set" ? encodeValue(first[2]) : null,
    tail: rest.length > 0 ? `,${encodePatch(rest)}` : "",
  };
}

export function patchesIn(tail: string): Patch[] {
  return JSON.parse(`[${tail.slice(1)}]`);
}

/** The JSON of a document that exists. */
export function textOf({ value, tail }: Content): string {
  if (!tail) return value!;
  const draft = new Draft(value === null ? undefined : JSON.parse(value));
  for (const patch of patchesIn(tail)) draft.apply(patch);
  return draft.stringify();
}

/** A document's JSON, or if making that would take too long for one step, its content. */
export interface TextOrContent {
  readonly text?: string;
  readonly content?: Content;
}

export function textOrContent({ value, tail }: Content, size: number): TextOrContent {
  return tail && size > LARGE ? { content: { value, tail } } : { text: textOf({ value, tail }) };
}

/** As `textOf`, for a large document. */
export function* textInSteps(content: Content): Steps<string> {
  if (!content.tail) return content.value!;
  const parsed = yield* parseInSteps(content, Infinity);
  return (yield* encodeInSteps(parsed!.draft.value!)).text;
}

/** A large document's value and the heap that it takes, unless that is more than `maxHeap`. */
export function* parseInSteps(
  { value, tail }: Content,
  maxHeap: number,
): Steps<{ draft: Draft; heap: number } | undefined> {
  const parser = new StepwiseParser(value ?? "", maxHeap);
  const draft = new Draft(value === null ? undefined : yield* parser.parse());
  if (parser.isOverLimit) return undefined;
  const tailParser = new StepwiseParser(`[${tail.slice(1)}]`);
  let applied = 0;
  for (const patches of tailParser.items()) {
    for (const patch of patches ?? []) {
      draft.apply(patch as Patch);
      if (++applied % PATCHES_IN_A_STEP === 0) yield;
    }
    yield;
  }
  return { draft, heap: parser.heap + tailParser.heap };
}

/** Applies a large document's tail to its value, a little at each of a store's writes. */
export class Fold {
  readonly #steps: Steps<string>;

  constructor(content: Content) {
    this.#steps = textInSteps(content);
  }

  /** Goes on for about `length` characters. Returns the document's JSON once it is done. */
  advance(length: number): string | undefined {
    do {
      const step = this.#steps.next();
      if (step.done) return step.value;
    } while ((length -= 2 * STEP_LENGTH) > 0);
  }
}
