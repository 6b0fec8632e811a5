import type { DID } from "../../../../protocol/identity/did.ts";
import { isPurgeable, type LoggedChange } from "../change_log.ts";
import { Latest } from "../latest.ts";

/** The entries of the change log that only the journal has, without those that later ones have replaced. */
export class RecentChanges {
  /** The newest position, or 0. */
  last = 0;
  /** By position, from `#first` on. */
  #entries: (LoggedChange | undefined)[] = [];
  #first = 0;
  readonly #latest = new Latest<LoggedChange>();

  add(entry: LoggedChange): void {
    if (this.#entries.length === 0) this.#first = entry.position;
    this.#entries[entry.position - this.#first] = entry;
    this.last = entry.position;
    const earlier = this.#latest.swap(entry);
    if (earlier) this.#entries[earlier.position - this.#first] = undefined;
    // Nothing replaces the deletion of a space.
    if (entry.ancestors) this.#latest.delete(entry);
  }

  /** The entries in order, from behind the position `after` up to `end`. */
  *between(after: number, end: number): Iterable<LoggedChange> {
    const stop = Math.min(this.#entries.length, end + 1 - this.#first);
    for (let i = Math.max(0, after + 1 - this.#first); i < stop; i++) {
      if (this.#entries[i]) yield this.#entries[i]!;
    }
  }

  drop(position: number): void {
    const entry = position >= this.#first && this.#entries[position - this.#first];
    if (!entry) return;
    this.#entries[position - this.#first] = undefined;
    if (!entry.ancestors) this.#latest.delete(entry);
  }

  /** The table has the entries up to this position. */
  dropUpTo(end: number): void {
    if (end < this.#first) return;
    for (const { position } of this.between(0, end)) this.drop(position);
    this.#entries = this.#entries.slice(end + 1 - this.#first);
    this.#first = end + 1;
  }

  erase(space: DID): void {
    for (const entry of this.#latest.in(space)) if (isPurgeable(entry)) this.drop(entry.position);
  }
}
