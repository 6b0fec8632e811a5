import type { Steps } from "../../../protocol/async/steps.ts";
import { idOf } from "../../../protocol/document/document_name.ts";
import type { ChangePage } from "../../../protocol/feed/page.ts";
import { itemOf } from "../../../protocol/query/items.ts";
import { quoted } from "../cache/json_size.ts";
import { type CurrentChange, isPurgeable } from "../store/change_log.ts";
import { textInSteps } from "../store/content.ts";
import type { FoundPage } from "./read_page.ts";

/** A page as it is sent. No entry may have `content` in place of its text. */
export function encodePage({ entries, cursors, caughtUp }: FoundPage): ChangePage {
  const changes = entries.map((entry, i) => [cursors[i], jsonOf(entry)] as const);
  return { changes, cursor: cursors.at(-1)!, caughtUp };
}

/** As `encodePage`, for any page. */
export function* encodePageInSteps(page: FoundPage): Steps<ChangePage> {
  const entries: CurrentChange[] = [];
  for (const { content, ...entry } of page.entries) {
    entries.push(content ? { ...entry, text: yield* textInSteps(content) } : entry);
  }
  return encodePage({ ...page, entries });
}

const PARENT_ENTRY = /"parent:(did:[^"]+)"/;

/** A `Change` without its cursor. The document's text goes in as it is stored. */
function jsonOf(entry: CurrentChange): string {
  const { space, key, by, via, text } = entry;
  const member = (name: string, json: string | undefined) => json ? `,"${name}":${json}` : "";
  const did = (name: string, value: string | undefined) => member(name, value && `"${value}"`);
  const rest = `${member("value", text)}${did("by", by)}${did("via", via)}}`;
  if (!isPurgeable(entry)) {
    if (text === undefined) return `{"kind":"spaceDeleted","space":"${space}"${rest}`;
    const parent = PARENT_ENTRY.exec(text)?.[1];
    return `{"kind":"access","space":"${space}"${did("parent", parent)}${rest}`;
  }
  const item = itemOf(key);
  const collection = item && quoted(item.collection.slice(":item:".length, -1));
  const id = quoted(item ? item.id : idOf(key));
  return `{"kind":"document","space":"${space}"${
    member("collection", collection)
  },"id":${id}${rest}`;
}
