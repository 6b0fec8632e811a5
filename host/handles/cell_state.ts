import { equal } from "../../protocol/json/diff.ts";
import {
  type AuthorizationError,
  messageOf,
  PosternError,
  ValidationError,
} from "../../protocol/errors/errors.ts";
import { type Json, valueAt } from "../../protocol/json/json.ts";
import { parseDocument } from "../../protocol/schema/parse.ts";
import type { Schema } from "../../protocol/schema/parts.ts";
import type { DocumentEntry, Entry } from "../mirror/mirror_space.ts";
import type { Place } from "../writes/cell_address.ts";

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

export const LOADING: { readonly status: "loading" } = Object.freeze({ status: "loading" });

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
  if (last && isSameState(last, next)) return last;
  views.set(key, Object.freeze(next));
  return next;
}

/** The state of an entry whose content can't be had. */
export function unreadableState(
  { space, error }: Entry,
): Extract<State, { error: unknown }> | undefined {
  if (space.status === "denied") {
    return { status: "denied", error: space.error as AuthorizationError };
  }
  const failure = space.error ?? error;
  return failure && { status: "failed", error: failure };
}

function compute(entry: DocumentEntry, { schema, path }: Place, last: State | undefined): State {
  const { space, shown: copy } = entry;
  const unreadable = unreadableState(entry);
  if (unreadable) return unreadable;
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
  } else value = copy.view.at(path);
  const stale = space.status !== "live" || entry.copy.version === undefined;
  const { pending } = copy;
  return value === undefined
    ? { status: "absent", stale, pending }
    : { status: "ready", value, stale, pending };
}

function parse(schema: Schema, stored: Json | undefined): Parsed {
  try {
    return { stored, value: parseDocument(schema, stored) };
  } catch (error) {
    if (error instanceof PosternError) return { stored, error };
    const message = `The schema threw: ${messageOf(error)}`;
    return { stored, error: new ValidationError(message, { code: "schema" }) };
  }
}

type Fields = Partial<Record<"status" | "value" | "stale" | "pending" | "error", unknown>>;

export function isSameState(a: Fields, b: Fields): boolean {
  return a.status === b.status && a.value === b.value && a.stale === b.stale &&
    a.pending === b.pending && a.error === b.error;
}
