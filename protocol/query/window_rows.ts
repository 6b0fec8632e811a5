// The rows of a window in the order of its query, with older items where their migrations put them.
import { schemaVersionOf } from "../schema/schema_version.ts";
import { byKey, type Row } from "./pending_rows.ts";
import type { Plan } from "./plan.ts";
import { invalidItem } from "./shown_items.ts";
import { keyOfItem } from "./sort_key.ts";
import type { InvalidItem, QueryWindow } from "./types.ts";

export interface WindowRows {
  /** Those that are in the query's result, in order. Older items may lie past `lastKey`. */
  readonly rows: readonly Row[];
  /** How many of them the server has put in order itself, and the key of the last of those. */
  readonly count: number;
  readonly lastKey: string;
  /** The older items whose migration fails. Any of them might belong in the page. */
  readonly unplaced: readonly InvalidItem[];
}

type Entry = QueryWindow["items"][string];

/** What an entry comes to. An older item that is not in the result has neither a row nor a failure. */
interface Placed {
  readonly row?: Row;
  readonly failure?: InvalidItem;
  readonly isOlder: boolean;
}

/** A window is frozen, and only ever read in one order. An unchanged entry is the same object in the next. */
interface Known {
  readonly windows: WeakMap<QueryWindow["items"], WindowRows>;
  readonly entries: WeakMap<Entry, Placed>;
}

/** By what migrates the items, since their order depends on it. */
const knownByVersioning = new WeakMap<object, Known>();
const AS_STORED = {};

export function rowsOf(plan: Plan, { items }: QueryWindow): WindowRows {
  const versioning = plan.reading.versioning ?? AS_STORED;
  let known = knownByVersioning.get(versioning);
  if (!known) {
    knownByVersioning.set(versioning, known = { windows: new WeakMap(), entries: new WeakMap() });
  }
  if (known.windows.has(items)) return known.windows.get(items)!;
  const result = { rows: [] as Row[], count: 0, lastKey: "", unplaced: [] as InvalidItem[] };
  for (const [id, entry] of Object.entries(items)) {
    let placed = known.entries.get(entry);
    if (!placed) known.entries.set(entry, placed = place(plan, id, entry));
    const { row, failure, isOlder } = placed;
    if (failure) result.unplaced.push(failure);
    if (row) result.rows.push(row);
    if (isOlder) continue;
    result.count++;
    if (row!.key > result.lastKey) result.lastKey = row!.key;
  }
  result.rows.sort(byKey);
  result.unplaced.sort((a, b) => a.id < b.id ? -1 : 1);
  known.windows.set(items, result);
  return result;
}

function place(plan: Plan, id: string, [, value]: Entry): Placed {
  const { versioning } = plan.reading;
  if (!versioning || schemaVersionOf(value) === versioning.version) {
    return { row: { id, value, key: keyOfItem(plan.order, id, value) }, isOlder: false };
  }
  try {
    const key = plan.keyOf(id, versioning.upgrade(value));
    return { row: key === undefined ? undefined : { id, value, key }, isOlder: true };
  } catch (error) {
    return { failure: invalidItem(id, error), isOlder: true };
  }
}
