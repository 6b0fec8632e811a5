// A query is kept as the ids of its window. Its items are kept as the documents that they are.
import { type DocumentName, idOf, viewName } from "../../../protocol/document/document_name.ts";
import type { Json } from "../../../protocol/json/json.ts";
import { keyOfItem } from "../../../protocol/query/field.ts";
import type { Row } from "../../../protocol/query/pending_rows.ts";
import { MAX_LIST_LENGTH, MAX_OLDER_ITEMS } from "../../../protocol/query/limits.ts";
import { Plan } from "../../../protocol/query/plan.ts";
import { readQueryName } from "../../../protocol/query/query_name.ts";
import type { QueryWindow } from "../../../protocol/query/types.ts";
import { schemaVersionOf } from "../../../protocol/schema/schema_version.ts";
import type { KeptDocuments } from "./kept_documents.ts";

/**
 * A search has the version at which the server found each item. That verdict stands, since the device's
 * runtime may split words in another way.
 */
type KeptWindow = Omit<QueryWindow, "items"> & {
  readonly items: Readonly<Record<string, 1 | string>>;
};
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

function keptQueriesOf(documents: KeptDocuments, collection: DocumentName): Set<DocumentName> {
  return documents.names(viewName("query", collection).slice(0, -1));
}

/**
 * The latest of a kept query and its kept longer forms. After `more()`, the server sends changes only to
 * the longer one.
 */
function latestForm(documents: KeptDocuments, name: DocumentName): DocumentName | undefined {
  const { collection, family, limit } = readQueryName(name);
  const forms = [...keptQueriesOf(documents, collection)].flatMap((name) => {
    const form = readQueryName(name);
    const label = form.family === family && form.limit >= limit && documents.label(name);
    return label ? [{ name, limit: form.limit, ...label }] : [];
  });
  forms.sort((a, b) => b.time - a.time || b.revision - a.revision || b.limit - a.limit);
  return forms[0]?.name;
}

/** The start of a longer form's window, with all its older items. */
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

/** A kept query's window, with its items as they are now kept. It is incomplete if any has been dropped. */
export function readWindow(documents: KeptDocuments, name: DocumentName): QueryWindow | undefined {
  const source = latestForm(documents, name);
  const kept = source && documents.get(source);
  if (!kept) return undefined;
  const [query, window] = [new NamedQuery(name), kept.value as KeptWindow];
  const entries: Entry[] = [];
  let lacksItems = false;
  for (const [id, found] of Object.entries(window.items)) {
    const item = documents.get(query.collection + id);
    if (!item) lacksItems = true;
    else if (item.label.version === found || query.covers(kept.label.end, id, item.value)) {
      entries.push([id, [item.label.version, item.value!]]);
    }
  }
  const items = Object.fromEntries(entries);
  const read: QueryWindow = { ...window, items, ...lacksItems && { incomplete: true } };
  return source === name ? read : shortened(query, read);
}

/** The window that a query has among the kept items of its collection. */
export function searchWindow(documents: KeptDocuments, name: DocumentName): QueryWindow {
  const query = new NamedQuery(name);
  const { collection, plan } = query;
  const older: Entry[] = [];
  let rows: (Row & { version: string })[] = [];
  const best = () => rows.sort((a, b) => a.key < b.key ? -1 : 1).slice(0, plan.limit + 1);
  for (const itemName of documents.names(collection)) {
    const { label, value } = documents.get(itemName) ?? {};
    if (!label || label.isOutdated || value === undefined) continue;
    const id = itemName.slice(collection.length);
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
  const names = keptQueriesOf(documents, collection);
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
