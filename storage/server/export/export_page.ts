import type { DID } from "../../../protocol/identity/did.ts";
import {
  accessListName,
  type DocumentName,
  idOf,
  scopeOf,
} from "../../../protocol/document/document_name.ts";
import type { ExportPage } from "../../../protocol/document/export.ts";
import { SERVED_PREFIX } from "../../../protocol/pieces/pieces.ts";
import type { Context } from "../rounds/context.ts";
import { readSome } from "../cache/read_some.ts";
import type { Address } from "../store/store.ts";

const PAGE = 1_000;
const PAGE_BYTES = 4 * 2 ** 20;

/**
 * A page of what `principal` can name in a space: first its documents, and then its blobs. A cursor is
 * a letter for which of the two, and the last key, which is never that of someone else's document.
 */
export async function exportPage(
  { store }: Context,
  { space, principal, after = "d" }: { space: DID; principal: DID; after?: string },
): Promise<ExportPage> {
  let last = after.slice(1) || undefined;
  if (after[0] === "b") {
    const blobs = await store.listKeys({
      space,
      of: "blobs",
      after: last?.replace(/[^\da-f]/g, ""),
      limit: PAGE,
    });
    return { documents: [], blobs, next: blobs.length === PAGE ? `b${blobs.at(-1)}` : undefined };
  }
  const own: (Address & { name: DocumentName })[] = [];
  do {
    const keys = await store.listKeys({ space, of: "documents", after: last, limit: PAGE });
    for (const key of keys) {
      const name = key.startsWith(`${principal} user:`)
        ? key.slice(principal.length + 1)
        : key[0] === ":" && key;
      if (name && name !== accessListName(space) && !idOf(name).startsWith(SERVED_PREFIX)) {
        own.push({ space, key, name });
      }
    }
    last = keys.length === PAGE ? keys.at(-1) : undefined;
  } while (own.length === 0 && last);
  const texts = await readSome(store, own, PAGE_BYTES);
  const documents = texts.map((text, i) => ({
    id: idOf(own[i].name),
    ...scopeOf(own[i].name) === "user" && { scope: "user" as const },
    value: JSON.parse(text),
  }));
  return {
    documents,
    blobs: [],
    next: last || texts.length < own.length ? `d${own[texts.length - 1].key}` : "b",
  };
}
