import type { Version } from "../document/commit.ts";
import { type DocumentName, idOf, viewName } from "../document/document_name.ts";
import { messageOf, type PosternError, quote, ValidationError } from "../errors/errors.ts";
import type { Json } from "../json/json.ts";
import type { OptimisticDocument } from "../optimistic/optimistic_document.ts";
import { parse } from "../schema/parse.ts";
import type { Schema } from "../schema/parts.ts";
import { cursorOf } from "./cursor.ts";
import { itemOf } from "./items.ts";
import type { Plan } from "./plan.ts";
import { keyOfItem, TOP } from "./sort_key.ts";
import type { Item, Page, QueryWindow } from "./types.ts";

// A client's side of a query: the window that the server sent, with its own unanswered writes on top.

const QUERY = 'view:["query",';

export function queryName(collection: DocumentName, plan: Plan): DocumentName {
  return viewName("query", collection, plan.query);
}

/** The collection that a document's name is a query of, if it is one. */
export function collectionQueried(name: DocumentName): DocumentName | undefined {
  return name.startsWith(QUERY) ? JSON.parse(idOf(name))[1] : undefined;
}

/** The version of each item in a copy of a query, so that a reconnect brings only those that differ. */
export function partsHeld(copy: OptimisticDocument): Record<string, Version> | undefined {
  const window = copy.name.startsWith(QUERY) && copy.confirmed as QueryWindow | undefined;
  return window
    ? Object.fromEntries(Object.entries(window.items).map(([id, [version]]) => [id, version]))
    : undefined;
}

/** Whether the server has taken an item out, and has yet to find the one that follows. */
export function isShort(plan: Plan, { items, more }: QueryWindow): boolean {
  return more && Object.keys(items).length < plan.limit;
}

/** An item that has unanswered writes: its copy, and any layer of later writes over that. */
export type PendingItem = readonly [copy: OptimisticDocument, ...later: OptimisticDocument[]];

export interface PageOptions {
  readonly pending?: Iterable<PendingItem>;
  readonly schema?: Schema;
}

/** Keeps an item the same object from page to page for as long as its value is. */
const shown = new WeakMap<object, Item<Json>>();

/** Also says whether a write has yet to show in it as it finally will. Throws if an item does not fit the schema. */
export function pageOf(
  plan: Plan,
  window: QueryWindow,
  { pending = [], schema }: PageOptions = {},
): [Page<Json>, pending: boolean] {
  const rows = new Map(
    Object.entries(window.items).map((
      [id, [, value]],
    ) => [id, { id, value, key: keyOfItem(plan.order, id, value), own: false }]),
  );
  // Past the window's end there may be items that we don't have, and that would come first.
  const end = window.more
    ? rows.values().reduce((last, { key }) => key > last ? key : last, "")
    : TOP;
  let hasRemoved = false;
  for (const layers of pending) {
    const { id } = itemOf(layers[0].name)!;
    const stored = layers[0].version === undefined ? rows.get(id)?.value : layers[0].confirmed;
    // A change to a part of an item that is unknown or absent shows nothing.
    if (stored === undefined && !layers.some(({ overwritten }) => overwritten)) continue;
    const value = layers.reduce<Json | undefined>((base, layer) => layer.withPending(base), stored);
    const key = plan.keyOf(id, value);
    if (key !== undefined && key <= end) rows.set(id, { id, value: value!, key, own: true });
    else if (rows.delete(id)) hasRemoved = true;
  }
  const sorted = [...rows.values()].sort((a, b) => a.key < b.key ? -1 : 1);
  const kept = sorted.slice(0, plan.limit);
  const items = Object.freeze(kept.map(({ id, value }) => itemFor(id, value, schema)));
  const last = sorted.length > kept.length ? kept.at(-1)!.key : window.more && end;
  return [
    Object.freeze(last ? { items, next: cursorOf(plan.order, last) } : { items }),
    hasRemoved || isShort(plan, window) || kept.some(({ own }) => own) || (!!last && !window.more),
  ];
}

function itemFor(id: string, stored: Json, schema: Schema | undefined): Item<Json> {
  let value: Json;
  try {
    value = schema ? parse(schema, stored, [])! : stored;
  } catch (error) {
    const { path } = error as PosternError;
    throw new ValidationError(`Item ${quote(id)}: ${messageOf(error)}`, { code: "schema", path });
  }
  if (typeof value !== "object" || value === null) return Object.freeze({ id, value });
  if (shown.get(value)?.id !== id) shown.set(value, Object.freeze({ id, value }));
  return shown.get(value)!;
}
