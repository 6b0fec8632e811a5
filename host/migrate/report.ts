import { type DocumentName, idOf, scopeOf } from "../../protocol/document/document_name.ts";
import type { DID } from "../../protocol/identity/did.ts";
import { causeOf } from "../../protocol/migration/slice.ts";
import type { SliceResult } from "../../protocol/migration/types.ts";

/** The most problems that a report lists. It counts them all. */
const MAX_PROBLEMS = 1_000;

/** How far a migration has come. */
export interface MigrationProgress {
  /** The spaces that it has been through. */
  readonly spaces: number;
  /** The items and documents that it has migrated, or in a dry run would have. */
  readonly migrated: number;
  /** Its problems: each item, document, piece or space that it has left as it was. */
  readonly left: number;
}

/** Something that a migration left as it was. With no `collection` and no `id`, it is a space. */
export interface MigrationProblem {
  /** The space. */
  readonly space: DID;
  /** The collection. A piece's is called `PIECE_ID:NAME`. */
  readonly collection?: string;
  /** The id of the item, the document or the piece. */
  readonly id?: string;
  /** Set for the caller's own data. */
  readonly scope?: "user";
  /** Such as `"schema"`, `"migration"` or `"outdated"`, or the code of the error that stopped the work. */
  readonly code: string;
  /** The cause, for people. */
  readonly message: string;
}

/** What a migration did. */
export interface MigrationReport extends MigrationProgress {
  /** The first 1,000 of the problems that `left` counts. */
  readonly problems: readonly MigrationProblem[];
}

/** Where a problem is. */
export type Place = Omit<MigrationProblem, "code" | "message">;

const scopeIn = (name: DocumentName) => scopeOf(name) === "user" && { scope: "user" as const };

export function placeOfDocument(space: DID, name: DocumentName): Place {
  return { space, id: idOf(name), ...scopeIn(name) };
}

export function placeOfCollection(space: DID, name: DocumentName): Place {
  return { space, collection: idOf(name).slice("item:".length, -1), ...scopeIn(name) };
}

/** Adds up a migration's results, and tells of its progress. */
export class Tally {
  readonly #counts = { spaces: 0, migrated: 0, left: 0 };
  readonly #problems: MigrationProblem[] = [];
  readonly #onProgress: (progress: MigrationProgress) => void;

  constructor(onProgress: (progress: MigrationProgress) => void) {
    this.#onProgress = onProgress;
  }

  get report(): MigrationReport {
    return { ...this.#counts, problems: this.#problems };
  }

  addSlice({ migrated, left }: SliceResult, placeOf: (id: string) => Place): void {
    this.#counts.migrated += migrated;
    for (const [id, code, message] of left) this.#add({ ...placeOf(id), code, message });
    this.#onProgress({ ...this.#counts });
  }

  addFailure(place: Place, error: unknown): void {
    const [code, message] = causeOf(error);
    this.#add({ ...place, code, message });
  }

  addSpace(): void {
    this.#counts.spaces++;
    this.#onProgress({ ...this.#counts });
  }

  #add(problem: MigrationProblem): void {
    if (this.#counts.left++ < MAX_PROBLEMS) this.#problems.push(problem);
  }
}
