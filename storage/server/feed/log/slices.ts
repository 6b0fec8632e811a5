import { ABSENT, type Version } from "../../../../protocol/document/commit.ts";
import type { LoggedChange } from "../../store/change_log.ts";
import { isCurrent } from "../../store/current_changes.ts";
import { Latest } from "../../store/latest.ts";
import type { Address, Store } from "../../store/store.ts";

/** The entries of one slice, which takes a few milliseconds. */
const SLICE = 1_024;
/** About how much heap a remembered version takes, besides its key. */
const VERSION_HEAP = 128;

/**
 * The log up to the position `end`, in slices, with its entries told apart by whether they are current.
 * Looking a document up costs the most, so its version is remembered until its current entry has come,
 * in at most `heap` bytes. A later write can't make any entry up to `end` current again.
 */
export async function* slices(
  store: Store,
  { end, heap }: { end: number; heap: number },
): AsyncIterable<{ current: LoggedChange[]; replaced: LoggedChange[] }> {
  const known = new Latest<Address & { version: Version }>();
  const heapOf = ({ key }: Address) => VERSION_HEAP + 2 * key.length;
  for (let after = 0; after < end;) {
    const slice = await store.readChangeLog({ after, limit: SLICE });
    const entries = slice.entries.filter(({ position }) => position <= end);
    const remembered = entries.map((entry) => known.get(entry));
    const unknown = entries.filter((_, i) => !remembered[i]);
    const heads = (unknown.length > 0 ? await store.readHeads(unknown) : []).values();
    const [current, replaced]: LoggedChange[][] = [[], []];
    entries.forEach((entry, i) => {
      const head = remembered[i] ?? heads.next().value;
      if (isCurrent(entry, head)) {
        current.push(entry);
        if (known.delete(entry)) heap += heapOf(entry);
        return;
      }
      replaced.push(entry);
      if (remembered[i] || heap <= 0) return;
      const { space, key } = entry;
      if (known.put({ space, key, version: head?.version ?? ABSENT })) heap -= heapOf(entry);
    });
    yield { current, replaced };
    after = slice.next;
  }
}
