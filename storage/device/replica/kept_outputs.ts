// A page of a served piece's collection is kept as an output, under another name for each length.
import { UNMATCHED, type Version } from "../../../protocol/document/commit.ts";
import { type DocumentName, idOf, viewName } from "../../../protocol/document/document_name.ts";
import type { Json } from "../../../protocol/json/json.ts";
import { requestIn } from "../../../protocol/pieces/collection_request.ts";
import { cursorOf } from "../../../protocol/query/cursor.ts";
import { keyOfItem } from "../../../protocol/query/field.ts";
import { Plan } from "../../../protocol/query/plan.ts";
import type { Page } from "../../../protocol/query/types.ts";
import type { KeptDocuments } from "./kept_documents.ts";
import { compareAges } from "./query_family.ts";

const OUTPUTS = viewName("output").slice(0, -1);

interface PageName {
  readonly piece: string;
  readonly query: Json;
  readonly limit: number;
  /** The same for all pages of a piece that differ only in their lengths. */
  readonly family: string;
}

function pageNamed(name: DocumentName): PageName | undefined {
  if (!name.startsWith(OUTPUTS)) return undefined;
  const [, piece, output] = JSON.parse(idOf(name));
  const [collection, request] = requestIn(output) ?? [];
  if (request?.[0] !== "query") return undefined;
  const [, query, limit] = request;
  return { piece, query, limit, family: JSON.stringify([collection, query]) };
}

/** If `name` is a served page of which a longer form was kept later, the start of that one. */
export function pageFromLonger(
  documents: KeptDocuments,
  name: DocumentName,
): { version: Version; value: Json } | undefined {
  const asked = pageNamed(name);
  if (!asked) return undefined;
  const names = documents.names(viewName("output", asked.piece).slice(0, -1));
  const forms = [...names].flatMap((name) => {
    const form = pageNamed(name);
    const label = form?.family === asked.family && form.limit >= asked.limit &&
      documents.label(name);
    return label ? [{ name, label, limit: form!.limit }] : [];
  });
  // After `more()`, the server sends changes only to the longer page.
  const source = forms.sort((a, b) => compareAges(b.label, a.label) || b.limit - a.limit)[0]?.name;
  if (!source || source === name) return undefined;
  const page = (documents.get(source)?.value as { value?: Page<Json> } | undefined)?.value;
  if (!page) return undefined;
  const items = page.items.slice(0, asked.limit);
  const { order } = new Plan(asked.query);
  const last = page.items.length > items.length && items.at(-1)!;
  const next = last && { next: cursorOf(order, keyOfItem(order, last.id, last.value)) };
  return { version: UNMATCHED, value: { value: { ...page, items, ...next } } as unknown as Json };
}
