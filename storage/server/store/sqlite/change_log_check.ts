import { ABSENT } from "../../../../protocol/document/commit.ts";
import type { DID } from "../../../../protocol/identity/did.ts";
import { isLoggedKey, isPurgeable, type LoggedChange } from "../change_log.ts";
import type { Address } from "../store.ts";
import type { rowsOf } from "./statements.ts";
import { entriesOfRow } from "./segment_rows.ts";

/** Checks that the change log can be read, and has a current entry for each shared document. */
export class ChangeLogCheck {
  /** For each space, its documents less their current entries. */
  readonly #missing = new Map<DID, number>();

  /** Counts in a document that exists. */
  add(document: Address): void {
    if (isPurgeable(document) && isLoggedKey(document.key)) this.#count(document.space, 1);
  }

  *problems(
    { rows, recent, versionOf }: {
      rows: ReturnType<typeof rowsOf>;
      recent: Iterable<LoggedChange>;
      versionOf(document: Address): string;
    },
  ): Iterable<string> {
    const see = (entry: LoggedChange) => {
      if (!isPurgeable(entry) || entry.version === ABSENT) return;
      if (versionOf(entry) === entry.version) this.#count(entry.space, -1);
    };
    for (const { position, entries } of rows) {
      try {
        entriesOfRow({ position: position as number, entries: entries as string }).forEach(see);
      } catch {
        yield `Segment ${position} of the change log can't be read`;
      }
    }
    for (const entry of recent) see(entry);
    for (const [space, missing] of this.#missing) {
      if (missing > 0) yield `The change log lacks ${missing} of the documents of ${space}`;
    }
  }

  #count(space: DID, change: number): void {
    this.#missing.set(space, (this.#missing.get(space) ?? 0) + change);
  }
}
