// A value that was read through a cell can stand for the space that it lives in.
import type { DID } from "../../protocol/identity/did.ts";
import { misuse } from "../transaction/pattern_errors.ts";
import { type ValuesRead, valuesRead } from "./frame.ts";

/** `null` for an object that was read in more than one space, as a schema's default can be. */
const origins = new WeakMap<object, DID | null>();

export function noteOrigin(value: unknown, space: DID): void {
  if (typeof value !== "object" || value === null) return;
  mark(value, space);
  valuesRead()?.push({ value, space });
}

/** Knows a value that a cell gave, and any object inside one that the running code has read. */
export function originOf(value: object): DID | undefined {
  // Marking everything inside at each read would cost more than the few who ask are worth.
  markAll(valuesRead() ?? []);
  const origin = origins.get(value);
  if (origin !== null) return origin;
  throw misuse("This value is a default that several spaces share: pass its cell instead");
}

function mark(value: object, space: DID): void {
  const known = origins.get(value);
  if (known !== space) origins.set(value, known === undefined ? space : null);
}

function markAll(reads: ValuesRead): void {
  for (const read of reads.splice(0)) {
    if (Array.isArray(read)) markAll(read);
    else markInside(read.value, read.space);
  }
}

function markInside(container: object, space: DID): void {
  for (const member of Object.values(container)) {
    if (typeof member !== "object" || member === null) continue;
    mark(member, space);
    markInside(member, space);
  }
}
