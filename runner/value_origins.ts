// A value that was read through a cell can stand for the space that it lives in.
import type { DID } from "../protocol/did.ts";
import { valuesRead } from "./frame.ts";

const origins = new WeakMap<object, DID>();

export function noteOrigin(value: unknown, space: DID): void {
  if (typeof value !== "object" || value === null) return;
  origins.set(value, space);
  valuesRead()?.push(value);
}

/** Knows a value that a cell gave, and any object inside one that the running code has read. */
export function originOf(value: object): DID | undefined {
  if (origins.has(value)) return origins.get(value);
  // Marking everything inside at each read would cost more than the few who ask are worth.
  for (const read of valuesRead()?.splice(0) ?? []) markInside(read, origins.get(read)!);
  return origins.get(value);
}

function markInside(container: object, space: DID): void {
  for (const member of Object.values(container)) {
    if (typeof member !== "object" || member === null) continue;
    origins.set(member, space);
    markInside(member, space);
  }
}
