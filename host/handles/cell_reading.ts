// Working out a cell's state from its document.
import { messageOf, PosternError, ValidationError } from "../../protocol/errors/errors.ts";
import { equal } from "../../protocol/json/diff.ts";
import { type Json, valueAt } from "../../protocol/json/json.ts";
import { parseDocument } from "../../protocol/schema/parse.ts";
import type { Schema } from "../../protocol/schema/parts.ts";
import type { DocumentEntry } from "../mirror/entries.ts";
import { Memos } from "../mirror/memos.ts";
import type { CellAddress } from "../writes/cell_address.ts";
import { type CellState, isStale, LOADING, stableState, unreadableState } from "./cell_state.ts";
import { Snapshot } from "./snapshot.ts";

type State = CellState<Json>;

/** What was last made of a document for one cell. */
interface Reading {
  readonly revision: number;
  readonly state: State;
  /** Set while its changes are to a large object or array. */
  readonly snapshot?: Snapshot;
  /** Whether the state's value is worked out only when it is read. */
  readonly isLazy?: boolean;
}

/** A schema's verdict on one value of a document. */
interface Parsed {
  readonly stored: Json | undefined;
  readonly value?: Json;
  readonly error?: PosternError;
}

/** A cell's state, which is the same object as last time unless it has changed. */
export function stateAt(entry: DocumentEntry, address: CellAddress): State {
  const memos = entry.memos ??= new Memos(entry);
  // All plain handles of a whole document have the same states, so they share them.
  const key = address.schema || address.path.length > 0 ? address : entry;
  const last = memos.get(key) as Reading | undefined;
  const next = read(entry, address, last);
  if (next !== last) memos.set(key, next);
  return next.state;
}

function read(entry: DocumentEntry, address: CellAddress, last: Reading | undefined): Reading {
  const { copy, revision } = entry;
  const { schema, path } = address;
  const unreadable = unreadableState(entry);
  if (unreadable) return settled(last, revision, unreadable);
  if (schema ? !copy.known : !copy.knows(path)) return settled(last, revision, LOADING);
  const stale = isStale(entry);
  const { pending } = copy;

  if (last?.isLazy && last.revision === revision) {
    const shown = last.state as State & { status: "ready" };
    if (shown.stale === stale && shown.pending === pending) return last;
    return { ...last, state: lazyState(last.snapshot!, address, stale, pending) };
  }
  const patches = last && last.revision !== revision && entry.mayBeLarge()
    ? entry.patchesSince(last.revision)
    : undefined;
  const deferred = patches && last!.snapshot?.after(patches, schema);
  if (deferred) {
    const state = lazyState(deferred, address, stale, pending);
    return { revision, state, snapshot: deferred, isLazy: true };
  }

  let value: Json | undefined;
  if (schema) {
    const parsed = parsedBy(schema, entry);
    if (parsed.error) return settled(last, revision, { status: "failed", error: parsed.error });
    value = valueAt(parsed.value, path);
    // A schema makes new objects each time, even of what did not change.
    const lastState = madeState(last);
    if (lastState?.status === "ready" && equal(lastState.value, value)) value = lastState.value;
  } else value = copy.view.at(path);
  if (value === undefined) return settled(last, revision, { status: "absent", stale, pending });
  const snapshot = last?.revision === revision
    ? last.snapshot
    : patches && Snapshot.ifLarge(entry, address, patches);
  return settled(last, revision, { status: "ready", value, stale, pending }, snapshot);
}

/** A reading's state, unless its value has never been worked out. */
function madeState(reading: Reading | undefined): State | undefined {
  return reading?.isLazy && !reading.snapshot!.isMade ? undefined : reading?.state;
}

/** The reading that has `state`. It is `last` if nothing has changed. */
function settled(
  last: Reading | undefined,
  revision: number,
  state: State,
  snapshot?: Snapshot,
): Reading {
  state = stableState(madeState(last), state);
  return state === last?.state && revision === last.revision ? last : { revision, state, snapshot };
}

function lazyState(
  snapshot: Snapshot,
  { schema, path }: CellAddress,
  stale: boolean,
  pending: boolean,
): State {
  return Object.freeze({
    status: "ready",
    get value() {
      return valueAt(schema ? parseDocument(schema, snapshot.value) : snapshot.value, path)!;
    },
    stale,
    pending,
  });
}

function parsedBy(schema: Schema, { memos, copy: { value: stored } }: DocumentEntry): Parsed {
  let parsed = memos!.get(schema) as Parsed | undefined;
  if (parsed && parsed.stored === stored) return parsed;
  try {
    parsed = { stored, value: parseDocument(schema, stored) };
  } catch (thrown) {
    const error = thrown instanceof PosternError
      ? thrown
      : new ValidationError(`The schema threw: ${messageOf(thrown)}`, { code: "schema" });
    parsed = { stored, error };
  }
  memos!.set(schema, parsed);
  return parsed;
}
