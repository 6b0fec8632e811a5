// The rows of a window in the order of its query, with older items where their migrations put them.
import type { DocumentView } from "../json/draft.ts";
import { schemaVersionOf, type Versioning } from "../schema/schema_version.ts";
import type { Row } from "./pending_rows.ts";
import type { Plan } from "./plan.ts";
import { invalidItem } from "./shown_items.ts";
import { keyOfItem } from "./field.ts";
import { SortedRows } from "./sorted_rows.ts";
import type { InvalidItem, QueryWindow } from "./types.ts";

type Entry = QueryWindow["items"][string];

/** An item whose migration fails. Its key is its id. */
interface Failure {
  readonly key: string;
  readonly item: InvalidItem;
}

/** What an entry comes to. An older item that is not in the result has neither a row nor a failure. */
interface Placed {
  readonly versioning: Versioning | undefined;
  readonly row?: Row;
  readonly failure?: Failure;
  readonly isOlder?: boolean;
}

/** Queries that differ only in their limits share their entries, and no others do. */
const placedEntries = new WeakMap<Entry, Placed>();

/** A change costs only its own size, since the window is never frozen or gone through again. */
export class WindowRows {
  readonly plan: Plan;
  readonly #document: DocumentView;
  readonly #all: SortedRows<Row>;
  readonly #current: SortedRows<Row>;
  readonly #failures: SortedRows<Failure>;
  /** How many changes there have been since the rows were last read. */
  unread = 0;

  /** The caller may go on patching `document`, and must call `touch` for each item that it changes. */
  constructor(plan: Plan, document: DocumentView) {
    this.plan = plan;
    this.#document = document;
    const ids = Object.keys(document.at(["items"])!);
    const { versioning } = plan.reading;
    this.#all = new SortedRows(ids, (id) => this.#placed(id)?.row);
    this.#failures = new SortedRows(versioning ? ids : [], (id) => this.#placed(id)?.failure);
    this.#current = !versioning ? this.#all : new SortedRows(ids, (id) => {
      const placed = this.#placed(id);
      return placed?.isOlder ? undefined : placed?.row;
    });
  }

  touch(id: string): void {
    this.unread++;
    for (const rows of [this.#all, this.#current, this.#failures]) rows.touch(id);
  }

  /** It is not frozen, so the caller must not keep it. */
  get window(): QueryWindow {
    return this.#document.peek([]) as QueryWindow;
  }

  /** Those that are in the query's result. Older items may lie past the last of `current`. */
  get all(): readonly Row[] {
    this.unread = 0;
    return this.#all.sorted;
  }

  /** Those that the server has put in order itself. */
  get current(): readonly Row[] {
    return this.#current.sorted;
  }

  /** The older items whose migration fails. Any of them might belong in the page. */
  get failures(): readonly Failure[] {
    return this.#failures.sorted;
  }

  /** Whether the window lacks items that the query asks for, or the server is still working on it. */
  get isShort(): boolean {
    const { filling, more } = this.window;
    return !!filling || (more && this.current.length < this.plan.limit);
  }

  #placed(id: string): Placed | undefined {
    const entry = this.#document.at(["items", id]) as Entry | undefined;
    if (!entry) return undefined;
    let placed = placedEntries.get(entry);
    if (!placed || placed.versioning !== this.plan.reading.versioning) {
      placedEntries.set(entry, placed = place(this.plan, id, entry));
    }
    return placed;
  }
}

function place(plan: Plan, id: string, [, value]: Entry): Placed {
  const { versioning } = plan.reading;
  if (!versioning || schemaVersionOf(value) === versioning.version) {
    return { versioning, row: { id, value, key: keyOfItem(plan.order, id, value) } };
  }
  try {
    const key = plan.keyOf(id, versioning.upgrade(value));
    return { versioning, row: key === undefined ? undefined : { id, value, key }, isOlder: true };
  } catch (error) {
    return { versioning, failure: { key: id, item: invalidItem(id, error) }, isOlder: true };
  }
}
