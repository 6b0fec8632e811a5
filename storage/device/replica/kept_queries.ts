// A query is kept as the ids of its window. Its items are kept as the documents that they are.
import { type DocumentName, idOf, viewName } from "../../../protocol/document/document_name.ts";
import type { Json } from "../../../protocol/json/json.ts";
import { keyOfItem } from "../../../protocol/query/field.ts";
import type { Row } from "../../../protocol/query/pending_rows.ts";
import { MAX_LIST_LENGTH, MAX_OLDER_ITEMS } from "../../../protocol/query/limits.ts";
import { Plan } from "../../../protocol/query/plan.ts";
import type { QueryWindow } from "../../../protocol/query/types.ts";
import { schemaVersionOf } from "../../../protocol/schema/schema_version.ts";
import type { KeptDocuments, Label } from "./kept_documents.ts";
import { compareAges, familyOf, type KeptWindow } from "./query_family.ts";

type Entry = [id: string, QueryWindow["items"][string]];

/** What a query's name says. */
export class NamedQuery {
  readonly collection: DocumentName;
  readonly plan: Plan;

  constructor(name: DocumentName) {
    const [, collection, query] = JSON.parse(idOf(name));
    this.collection = collection;
    this.plan = Plan.from(query);
  }

  /** Whether only its migration, which the device does not have, can tell where an item belongs. */
  isOlder(value: Json): boolean {
    const { migrating } = this.plan.reading;
    return !!migrating && schemaVersionOf(value) !== migrating.version;
  }

  /** Whether an item belongs in a window that reaches to the key `end`, or else to the end of the result. */
  covers(end: string | undefined, id: string, value: Json | undefined): boolean {
    if (value === undefined) return false;
    if (this.isOlder(value)) return true;
    const key = this.plan.keyOf(id, value);
    return key !== undefined && (end === undefined || key <= end);
  }

  /** The key of a window's last item, if more follow. */
  endOf({ items, more }: QueryWindow): string | undefined {
    if (!more) return undefined;
    let end = "";
    for (const [id, [, value]] of Object.entries(items)) {
      const key = this.isOlder(value) ? "" : keyOfItem(this.plan.order, id, value);
      if (key > end) end = key;
    }
    return end;
  }
}

export function keptWindow({ plan }: NamedQuery, window: QueryWindow): KeptWindow {
  const items = Object.entries(window.items).map((
    [id, [version]],
  ) => [id, plan.search ? version : 1]);
  return { ...window, items: Object.fromEntries(items) };
}

/** The start of a longer query's window, with all its older items. */
function shortened(query: NamedQuery, window: QueryWindow): QueryWindow {
  const { order, limit } = query.plan;
  const beyond = Object.entries(window.items)
    .filter(([, [, value]]) => !query.isOlder(value))
    .map(([id, [, value]]) => ({ id, key: keyOfItem(order, id, value) }))
    .sort((a, b) => a.key < b.key ? -1 : 1)
    .slice(limit);
  const items = { ...window.items };
  for (const { id } of beyond) delete items[id];
  return { ...window, items, more: window.more || beyond.length > 0 };
}

/**
 * A kept query's window, with its items as they are now kept. It is incomplete if any has been dropped.
 * Each stretch of it comes from the latest query of its family that reaches so far, so a query also counts
 * as kept if a longer one is.
 */
export function readWindow(documents: KeptDocuments, name: DocumentName): QueryWindow | undefined {
  const [query, family] = [new NamedQuery(name), familyOf(documents, name)];
  if (!family.some(({ limit, read }) => limit >= query.plan.limit && read())) return undefined;
  const entries = new Map<Entry[0], Entry[1]>();
  let [more, lacksItems, isLonger, length] = [true, false, false, 0];
  let latest: KeptWindow | undefined;
  /** The key up to which later queries have given the items. */
  let reached: string | undefined;
  for (const { label, limit, read } of family) {
    if (reached !== undefined && label.end !== undefined && label.end <= reached) continue;
    const window = read();
    if (!window) continue;
    latest ??= window;
    for (const [id, found] of Object.entries(window.items)) {
      const item = documents.get(query.collection + id);
      lacksItems ||= !item;
      if (!item || entries.has(id)) continue;
      if (item.label.version !== found && !query.covers(label.end, id, item.value)) continue;
      if (reached !== undefined && query.covers(reached, id, item.value)) continue;
      entries.set(id, [item.label.version, item.value!]);
      if (!query.isOlder(item.value!)) length++;
    }
    [more, reached, isLonger] = [window.more, label.end, limit > query.plan.limit];
    if (!more || length >= query.plan.limit) break;
  }
  const items = Object.fromEntries(entries);
  const joined: QueryWindow = { ...latest, more, items, ...lacksItems && { incomplete: true } };
  return isLonger ? shortened(query, joined) : joined;
}

/** The window that a query has among the kept items of its collection. */
export function searchWindow(documents: KeptDocuments, name: DocumentName): QueryWindow {
  const query = new NamedQuery(name);
  const { collection, plan } = query;
  const family = familyOf(documents, name);
  /** Whether a query of the family came after the item's copy, and lacks it where it would belong. */
  const hasLeft = (id: string, copy: Label, value: Json) =>
    family.some(({ label, read }) => {
      const window = compareAges(label, copy) >= 0 && query.covers(label.end, id, value) && read();
      return window && !window.filling && !window.unmigrated && !Object.hasOwn(window.items, id);
    });
  const older: Entry[] = [];
  let rows: (Row & { version: string })[] = [];
  const best = () => rows.sort((a, b) => a.key < b.key ? -1 : 1).slice(0, plan.limit + 1);
  for (const itemName of documents.names(collection)) {
    const { label, value } = documents.get(itemName) ?? {};
    if (!label || label.isOutdated || value === undefined) continue;
    const id = itemName.slice(collection.length);
    if (hasLeft(id, label, value)) continue;
    const key = plan.keyOf(id, value);
    if (query.isOlder(value)) {
      const isNewer = schemaVersionOf(value) > plan.reading.migrating!.version;
      if (!isNewer && older.length < MAX_OLDER_ITEMS) older.push([id, [label.version, value]]);
    } else if (key !== undefined) rows.push({ id, key, value, version: label.version });
    if (rows.length > 2 * MAX_LIST_LENGTH) rows = best();
  }
  const entries = best().slice(0, plan.limit).map((
    row,
  ): Entry => [row.id, [row.version, row.value]]);
  const items = Object.fromEntries([...entries, ...older]);
  return { items, more: rows.length > plan.limit, incomplete: true };
}

/**
 * Puts items that this device has written into the kept queries of their collection that they belong in,
 * other than those that the server has informed of the write.
 */
export function addToWindows(
  documents: KeptDocuments,
  collection: DocumentName,
  ids: readonly string[],
  isInformed: (query: DocumentName, item: DocumentName) => boolean,
): void {
  const names = documents.names(viewName("query", collection).slice(0, -1));
  if (names.size === 0) return;
  const items = ids.map((id) => [id, documents.get(collection + id)?.value] as const);
  for (const name of names) {
    const label = documents.label(name);
    if (!label) continue;
    const query = new NamedQuery(name);
    const covered = items.filter(([id, value]) =>
      !isInformed(name, collection + id) && query.covers(label.end, id, value)
    );
    const window = covered.length > 0 ? documents.get(name)!.value as KeptWindow : undefined;
    const added = covered.filter(([id]) => !Object.hasOwn(window!.items, id));
    if (added.length === 0) continue;
    const all = { ...window!.items, ...Object.fromEntries(added.map(([id]) => [id, 1])) };
    const fits = Object.keys(all).length <= query.plan.limit + MAX_LIST_LENGTH;
    documents.set(name, fits ? { label, value: { ...window, items: all } } : undefined);
  }
}
