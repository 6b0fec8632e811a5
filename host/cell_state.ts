import { equal } from "../protocol/diff.ts";
import {
  type AuthorizationError,
  messageOf,
  PosternError,
  ValidationError,
} from "../protocol/errors.ts";
import { type Json, valueAt } from "../protocol/json.ts";
import type { DocumentEntry } from "./mirror_space.ts";
import type { Place } from "./place.ts";
import { parseWith } from "./schema.ts";

/**
 * All that a cell can be. `stale` means that it has not been confirmed on the current connection,
 * and `pending` that it shows a write which the server has not acknowledged.
 */
export type CellState<T> =
  | { readonly status: "loading" }
  | {
    readonly status: "ready";
    readonly value: T;
    readonly stale: boolean;
    readonly pending: boolean;
  }
  | { readonly status: "absent"; readonly stale: boolean; readonly pending: boolean }
  | { readonly status: "denied"; readonly error: AuthorizationError }
  | { readonly status: "failed"; readonly error: PosternError };

type State = CellState<Json>;

const LOADING: State = Object.freeze({ status: "loading" });

/** A schema's verdict on one value of a document. */
interface Parsed {
  readonly stored: Json | undefined;
  readonly value?: Json;
  readonly error?: PosternError;
}

/** The state of `place`, which is the same object as last time unless it has changed. */
export function stateAt(entry: DocumentEntry, place: Place): State {
  const views = entry.views ??= new WeakMap();
  // All plain handles of a whole document have the same states, so they share them.
  const key = place.schema || place.path.length > 0 ? place : entry;
  const last = views.get(key) as State | undefined;
  const next = compute(entry, place, last);
  if (last && isSame(last, next)) return last;
  views.set(key, Object.freeze(next));
  return next;
}

function compute(entry: DocumentEntry, { schema, path }: Place, last: State | undefined): State {
  const { space, shown: copy } = entry;
  if (space.status === "denied") {
    return { status: "denied", error: space.error as AuthorizationError };
  }
  const error = space.error ?? entry.error;
  if (error) return { status: "failed", error };
  if (schema ? !copy.known : !copy.knows(path)) return LOADING;
  let value: Json | undefined;
  if (schema) {
    let parsed = entry.views!.get(schema) as Parsed | undefined;
    if (!parsed || parsed.stored !== copy.value) {
      entry.views!.set(schema, parsed = parse(schema, copy.value));
    }
    if (parsed.error) return { status: "failed", error: parsed.error };
    value = valueAt(parsed.value, path);
    // A schema makes new objects each time, even of what did not change.
    if (last?.status === "ready" && equal(last.value, value)) value = last.value;
  } else value = copy.at(path);
  const stale = space.status !== "live" || entry.copy.version === undefined;
  const { pending } = copy;
  return value === undefined
    ? { status: "absent", stale, pending }
    : { status: "ready", value, stale, pending };
}

function parse(schema: Place["schema"], stored: Json | undefined): Parsed {
  try {
    return { stored, value: parseWith(schema, stored) };
  } catch (error) {
    if (error instanceof PosternError) return { stored, error };
    const message = `The schema threw: ${messageOf(error)}`;
    return { stored, error: new ValidationError(message, { code: "schema" }) };
  }
}

type Fields = Partial<Record<"status" | "value" | "stale" | "pending" | "error", unknown>>;

function isSame(a: Fields, b: Fields): boolean {
  return a.status === b.status && a.value === b.value && a.stale === b.stale &&
    a.pending === b.pending && a.error === b.error;
}
