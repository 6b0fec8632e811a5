import { ABSENT } from "../../../protocol/document/commit.ts";
import { LARGE } from "../cache/large_values.ts";
import type {
  ChangeEntry,
  ChangeQuery,
  ChangeSlice,
  CurrentChange,
  LoggedChange,
} from "./change_log.ts";
import { textOrContent } from "./content.ts";
import type { Head, Store } from "./store.ts";

/** What an entry adds to a slice's size besides its key and its document. */
const ENTRY_BYTES = 64;

/** What an entry adds to a slice's size, if its document has `size`. */
export function sizeInSlice({ key }: ChangeEntry, size: number): number {
  return ENTRY_BYTES + key.length + size;
}

/** Whether no later entry of the log has replaced this one, given its document's head. */
export function isCurrent(
  { version, ancestors }: ChangeEntry,
  head: Pick<Head, "version"> | undefined,
): boolean {
  return ancestors !== undefined || version === (head?.version ?? ABSENT);
}

/** A store's `readChanges`. No document may change between the calls that this makes of `source`. */
export async function currentChanges(
  source: Pick<Store, "readChangeLog" | "readHeads" | "readTexts" | "readContent">,
  query: ChangeQuery,
): Promise<ChangeSlice<CurrentChange>> {
  const slice = await source.readChangeLog(query);
  const wanted = query.wants ? slice.entries.filter(query.wants) : slice.entries;
  if (wanted.length === 0) return { ...slice, entries: [] };
  const heads = await source.readHeads(
    wanted.map(({ space, key }) => ({ space, key, withText: true })),
  );
  const entries: CurrentChange[] = [];
  const unread: (LoggedChange & { text?: string })[] = [];
  let { next } = slice;
  for (let i = 0, bytes = 0; i < wanted.length; i++) {
    if (!isCurrent(wanted[i], heads[i])) continue;
    if (bytes >= query.bytes && entries.length > 0) {
      next = wanted[i].position - 1;
      break;
    }
    const { position, space, key, version, by, via, period, ancestors } = wanted[i];
    const head = version === ABSENT ? undefined : heads[i];
    const text = head && (head.text ?? query.knownText?.(wanted[i]));
    const entry = { position, space, key, version, by, via, period, ancestors, text };
    entries.push(entry);
    if (head && text === undefined) {
      if (head.size <= LARGE) unread.push(entry);
      else Object.assign(entry, textOrContent(await source.readContent(entry), head.size));
    }
    bytes += sizeInSlice(wanted[i], head?.size ?? 0);
  }
  if (unread.length > 0) {
    (await source.readTexts(unread)).forEach((text, i) => unread[i].text = text);
  }
  return { ...slice, entries, next };
}
