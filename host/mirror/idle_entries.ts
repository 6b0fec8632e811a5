import { DEFAULT_HEARTBEAT } from "../../protocol/async/heartbeat.ts";
import { isViewName } from "../../protocol/document/document_name.ts";
import type { Entry } from "./entries.ts";
import { IdleSet } from "./idle_set.ts";

/** How many values, and how many spaces, stay current after their last use. */
export const IDLE_LIMIT = 1_000;
/**
 * With one more, this many of the largest pages are all that a server keeps for a client by default.
 * The worker keeps further queries, since it can give them up the moment that the server wants it to.
 */
const IDLE_VIEWS = 3;
/** For how many heartbeats a value stays current after it was last polled: five minutes. */
const POLLED_BEATS = 300_000 / DEFAULT_HEARTBEAT;

/** Decides how long an entry that nothing holds stays current. */
export class IdleEntries {
  readonly #values: IdleSet<Entry>;
  readonly #views: IdleSet<Entry>;
  /** Those whose state is read without a subscription, with the beat at which it last was. */
  readonly #polled = new Map<Entry, number>();
  #beat = 0;

  constructor(evict: (entry: Entry) => void) {
    this.#values = new IdleSet(IDLE_LIMIT, evict);
    this.#views = new IdleSet(IDLE_VIEWS, evict);
  }

  resize(max: number): void {
    this.#values.resize(max);
  }

  /** An entry that nothing holds has just been used. */
  add(entry: Entry): void {
    if (this.#polled.size === 0 || !this.#polled.has(entry)) this.#setOf(entry).add(entry);
  }

  delete(entry: Entry): void {
    this.#setOf(entry).delete(entry);
    if (this.#polled.size > 0) this.#polled.delete(entry);
  }

  /** Once a poll has found it loading, it counts as in use, so that polled entries can't evict each other. */
  poll(entry: Entry): void {
    if (entry.isLoaded && !this.#polled.has(entry)) return;
    this.#setOf(entry).delete(entry);
    this.#polled.set(entry, this.#beat);
  }

  beat(): void {
    this.#beat++;
    for (const [entry, polledAt] of this.#polled) {
      if (this.#beat - polledAt > POLLED_BEATS) this.#endPolling(entry);
    }
  }

  /** Makes room on the server: the polled entries become idle. Returns whether there were any. */
  releasePolled(): boolean {
    const polled = [...this.#polled.keys()];
    for (const entry of polled) this.#endPolling(entry);
    return polled.length > 0;
  }

  evictAll(): void {
    this.#values.evictAll();
    this.#views.evictAll();
  }

  #endPolling(entry: Entry): void {
    this.#polled.delete(entry);
    this.add(entry);
  }

  #setOf({ key }: Entry): IdleSet<Entry> {
    return isViewName(key) ? this.#views : this.#values;
  }
}
