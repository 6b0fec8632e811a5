// How a record of the journal holds its entries of the change log. It has the space, key and version of
// most of them already, and their authors among its actors, so an entry adds only a few characters.
import { ABSENT } from "../../../../protocol/document/commit.ts";
import type { DID } from "../../../../protocol/identity/did.ts";
import { quoted } from "../../cache/json_size.ts";
import type { ChangeEntry, LoggedChange } from "../change_log.ts";
import { packSegment } from "../change_segment.ts";
import type { DocumentChange } from "../store.ts";

/** The principal of one of a record's actors, which is a watermark's key or only a DID. */
export function principalOf(actor: string): DID {
  const end = actor.indexOf(" ");
  return (end < 0 ? actor : actor.slice(0, end)) as DID;
}

/** Numbers the actors that a record names. */
export class Actors {
  readonly #names: string[] = [];
  readonly #indexes = new Map<string, number>();
  readonly #ofPrincipals = new Map<DID, number>();

  indexOf(name: string): number {
    let index = this.#indexes.get(name);
    if (index === undefined) this.#indexes.set(name, index = this.#names.push(name) - 1);
    return index;
  }

  /** Any actor of the principal will do. */
  indexOfPrincipal(principal: DID): number {
    let index = this.#ofPrincipals.get(principal);
    if (index !== undefined) return index;
    if (this.#ofPrincipals.size === 0) {
      this.#names.forEach((name, i) => this.#ofPrincipals.set(principalOf(name), i));
    }
    index = this.#ofPrincipals.get(principal) ?? this.indexOf(principal);
    this.#ofPrincipals.set(principal, index);
    return index;
  }

  get json(): string {
    return `[${this.#names.map(quoted).join()}]`;
  }
}

/** Encodes the entries of one record. Those that come in the order of its documents go in their rows. */
export class RecordEntries {
  readonly all: LoggedChange[];
  readonly #base: number;
  readonly #actors: Actors;
  readonly #others: LoggedChange[] = [];
  #next = 0;

  constructor(entries: readonly ChangeEntry[], { base, actors }: { base: number; actors: Actors }) {
    this.#base = base;
    this.#actors = actors;
    this.all = entries.map(({ space, key, version, by, via, period, ancestors }, i) => (
      { position: base + 1 + i, space, key, version, by, via, period, ancestors }
    ));
  }

  /** What to add to the row of the record's next document. */
  take({ space, key, version }: DocumentChange): string {
    let entry = this.all[this.#next];
    for (; entry && !fitsInRow(entry); entry = this.all[++this.#next]) this.#others.push(entry);
    if (entry?.key !== key || entry.space !== space || entry.version !== version) return "";
    return `,${++this.#next},${this.#actors.indexOfPrincipal(entry.by!)}`;
  }

  /** What to add to the end of the record. */
  finish(): string {
    if (this.all.length === 0) return "";
    const others = this.#others.concat(this.all.slice(this.#next));
    return others.length > 0
      ? `,${this.#base},${packSegment(others, this.#base)}`
      : `,${this.#base}`;
  }
}

function fitsInRow({ version, by, via }: LoggedChange): boolean {
  return version !== ABSENT && by !== undefined && via === undefined;
}
