import { ABSENT } from "../../../protocol/document/commit.ts";
import type { PageRequest } from "../../../protocol/feed/page.ts";
import type { DID } from "../../../protocol/identity/did.ts";
import { collectionName } from "../../../protocol/query/items.ts";
import type { Cache } from "../cache/cache.ts";
import type { Context } from "../rounds/context.ts";
import { type ChangeEntry, type CurrentChange, isPurgeable } from "../store/change_log.ts";
import { cursorExpired, Cursors } from "./cursors.ts";
import type { FeedScope } from "./feed_scope.ts";
import { isRecovery } from "./recoveries.ts";

/**
 * A page looks at so many entries and reads so many bytes. A store reads
 * documents of 1 KB along with their heads, so a page has room for that many of those.
 */
const PAGE = 1_000;
const PAGE_BYTES = 1.25 * 2 ** 20;
/** Others wait while a page is read, so when they are active it has this part of its size. */
const WHEN_SHARED = 1 / 5;

/** A page as it was read from the store. */
export interface FoundPage {
  readonly entries: readonly CurrentChange[];
  /** One for each entry, and then where the next page starts. */
  readonly cursors: readonly string[];
  readonly caughtUp: boolean;
}

/** The next page of a feed, which may be empty. Call it in the step that made `scope`. */
export async function readPage(
  { store, cache, active }: Context,
  scope: FeedScope,
  { after, collection, principal }: PageRequest & { readonly principal: DID },
): Promise<FoundPage> {
  const prefix = collection === undefined ? "" : collectionName(collection);
  const cursors = new Cursors(store.facts, { ...scope, collection });
  const place = after === undefined ? undefined : cursors.read(after);
  const wants = (entry: ChangeEntry) =>
    // The feeds of the whole store and of the recovered space itself have passed over nothing.
    (isRecovery(entry)
      ? scope.space !== undefined && scope.space !== entry.space
      : entry.key.startsWith(prefix) || !isPurgeable(entry)) && scope.shows(entry);
  const part = active.hasOtherThan(principal) ? WHEN_SHARED : 1;
  const { entries, next, last, horizon } = await store.readChanges({
    tree: scope.tree,
    after: place?.position ?? 0,
    limit: PAGE * part,
    bytes: PAGE_BYTES * part,
    wants,
    knownText: (entry) => cachedText(cache, entry),
  });
  if (place && Math.max(place.position, place.began) < horizon) throw cursorExpired("old");
  const began = place?.began ?? last;
  const shown = entries.filter(({ version, position }) => version !== ABSENT || position > began);
  if (shown.some(isRecovery)) throw cursorExpired("reset");
  return {
    entries: shown,
    cursors: cursors.write([...shown.map(({ position }) => position), next], began),
    caughtUp: next >= last,
  };
}

/** It leaves the cache as it is, so that a feed neither fills it nor keeps a document there. */
function cachedText(cache: Cache, { space, key, version }: ChangeEntry): string | undefined {
  const document = cache.find(space)?.documents.get(key);
  if (document?.version !== version || !document.loaded || document.isSlowToSend) return undefined;
  return document.hasText ? document.text : document.draft.stringify();
}
