// A page's version, and the operations that turn one page into the next.
import { createHash } from "node:crypto";
import type { Version } from "../../../protocol/document/commit.ts";
import { diff } from "../../../protocol/json/diff.ts";
import type { Operation, Patch } from "../../../protocol/json/patch.ts";
import type { WindowFlags } from "../../../protocol/query/types.ts";
import { flagChanges } from "../../../protocol/query/window_flags.ts";
import type { Item, Row } from "./item.ts";

/** What a view shows. */
export interface ShownPage {
  readonly rows: readonly Row[];
  readonly more: boolean;
  readonly flags: WindowFlags;
}

/**
 * For each changed item, what turns an earlier version into it. Queries that showed the same version share
 * that. A page that has fallen behind may show an older one than the others.
 */
export type ItemPatches = Map<Item, Map<Version, Patch>>;

/** It follows from the content, so a client that comes back to the same page is sent nothing. */
export function versionOf(digests: readonly Uint8Array[], { more, flags }: ShownPage): Version {
  const hash = createHash("sha256").update(JSON.stringify([more, flags]));
  for (const digest of digests) hash.update(digest);
  return hash.digest("base64url").slice(0, 22);
}

export function textOf({ rows, more, flags }: ShownPage): string {
  const items = rows.map(({ item: { id, version, value } }) =>
    `${JSON.stringify(id)}:${JSON.stringify([version, value])}`
  );
  return `{"items":{${items.join()}},${JSON.stringify({ more, ...flags }).slice(1)}`;
}

export function patchBetween(before: ShownPage, after: ShownPage, shared: ItemPatches): Patch {
  const patch: Operation[] = [
    ["set", ["more"], after.more],
    ...flagChanges(before.flags, after.flags),
  ];
  if (after.rows.length === 0) return [...patch, ["set", ["items"], {}]];
  const [left, entered] = [new Map<string, Item>(), [] as Item[]];
  for (let i = 0, j = 0; i < before.rows.length || j < after.rows.length;) {
    const old = before.rows[i], row = after.rows[j];
    if (old === row || old?.item === row?.item) i++, j++;
    else if (old && (!row || old.key <= row.key)) left.set(old.item.id, before.rows[i++].item);
    else entered.push(after.rows[j++].item);
  }
  const edits = entered.flatMap((item) => {
    const old = left.get(item.id);
    left.delete(item.id);
    if (!old) return [addition(item)];
    if (old.version === item.version) return [];
    const byBase = shared.get(item) ?? new Map<Version, Patch>();
    if (!byBase.has(old.version)) shared.set(item, byBase.set(old.version, edit(old, item)));
    return byBase.get(old.version)!;
  });
  return [...patch, ...Array.from(left.keys(), removal), ...edits];
}

/** What brings a client that holds these versions of items to a page that is whole. */
export function patchFromVersions(held: Readonly<Record<string, Version>>, page: ShownPage): Patch {
  const left = new Map(Object.entries(held));
  const additions: Operation[] = [];
  for (const { item } of page.rows) {
    if (left.get(item.id) !== item.version) additions.push(addition(item));
    left.delete(item.id);
  }
  return [
    ["set", ["more"], page.more],
    ...flagChanges(undefined, page.flags),
    ...left.keys().map(removal),
    ...additions,
  ];
}

function addition({ id, version, value }: Item): Operation {
  return ["set", ["items", id], [version, value]];
}

function removal(id: string): Operation {
  return ["delete", ["items", id]];
}

function edit(old: Item, { id, version, value }: Item): Patch {
  return [["set", ["items", id, 0], version], ...diff(old.value, value, ["items", id, 1])];
}
