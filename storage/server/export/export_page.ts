import type { DID } from "../../../protocol/identity/did.ts";
import {
  accessListName,
  type DocumentName,
  idOf,
  scopeOf,
} from "../../../protocol/document/document_name.ts";
import type { ExportPage } from "../../../protocol/document/export.ts";
import { nameOfKey } from "../../../protocol/document/instance_key.ts";
import { SERVED_PREFIX } from "../../../protocol/pieces/pieces.ts";
import type { Context } from "../rounds/context.ts";
import { readSome } from "../cache/read_some.ts";
import type { Address } from "../store/store.ts";
import { formatCursor, parseCursor } from "./cursor.ts";

/** A page looks at so many keys and reads so many bytes, which takes a few milliseconds. */
const PAGE = 125;
const PAGE_BYTES = 256 * 2 ** 10;

/**
 * A page, which may be empty, of what `principal` can name in a space: first its documents, and then its
 * blobs. A cursor among the blobs is "b" and the last hash.
 */
export async function exportPage(
  { store }: Context,
  { space, principal, after = "d" }: { space: DID; principal: DID; after?: string },
): Promise<ExportPage> {
  if (after[0] === "b") {
    const blobs = await store.listKeys({
      space,
      of: "blobs",
      after: after.slice(1).replace(/[^\da-f]/g, ""),
      limit: PAGE,
    });
    return { documents: [], blobs, next: blobs.length === PAGE ? `b${blobs.at(-1)}` : undefined };
  }
  const own: (Address & { name: DocumentName })[] = [];
  const { exported, skipped = exported } = parseCursor(after);
  const keys = await store.listKeys({ space, of: "documents", after: skipped, limit: PAGE });
  for (const key of keys) {
    const name = nameOfKey(key, principal);
    if (name && name !== accessListName(space) && !idOf(name).startsWith(SERVED_PREFIX)) {
      own.push({ space, key, name });
    }
  }
  const texts = await readSome(store, own, PAGE_BYTES);
  const documents = texts.map((text, i) => ({
    id: idOf(own[i].name),
    ...scopeOf(own[i].name) === "user" && { scope: "user" as const },
    value: JSON.parse(text),
  }));
  const isCut = texts.length < own.length;
  if (!isCut && keys.length < PAGE) return { documents, blobs: [], next: "b" };
  const last = own[texts.length - 1]?.key ?? exported;
  const passed = isCut || keys.at(-1) === last ? undefined : keys.at(-1);
  return { documents, blobs: [], next: formatCursor({ exported: last, skipped: passed }) };
}
