// A value that was read through a cell can stand for the space that it lives in.
import type { DID } from "../../protocol/identity/did.ts";
import { misuse } from "../transaction/pattern_errors.ts";
import { type ValuesRead, valuesRead } from "./frame.ts";

/**
 * The space in which each object was read, or `null` if it was read in several, as a schema's
 * default can be.
 */
const origins = new WeakMap<object, DID | null>();

export function noteOrigin(value: unknown, space: DID): void {
  if (typeof value !== "object" || value === null) return;
  tag(value, space);
  valuesRead()?.push({ value, space });
}

/**
 * The space of a value that a cell gave, or of any object inside a value that the running code has
 * read.
 */
export function originOf(value: object): DID | undefined {
  // Nested objects are tagged only now. Tagging them at each read would be costly, and few callers
  // ask.
  tagAll(valuesRead() ?? []);
  const origin = origins.get(value);
  if (origin !== null) return origin;
  throw misuse("This value is a default that several spaces share: pass its cell instead");
}

function tag(value: object, space: DID): void {
  const known = origins.get(value);
  if (known !== space) origins.set(value, known === undefined ? space : null);
}

function tagAll(reads: ValuesRead): void {
  for (const read of reads.splice(0)) {
    if (Array.isArray(read)) tagAll(read);
    else tagInside(read.value, read.space);
  }
}

function tagInside(container: object, space: DID): void {
  for (const member of Object.values(container)) {
    if (typeof member !== "object" || member === null) continue;
    tag(member, space);
    tagInside(member, space);
  }
}
