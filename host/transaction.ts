import {
  type AccessChange,
  type Level,
  parseGrantee,
  parseLevel,
} from "../protocol/access_list.ts";
import type { Commit, Read, Write } from "../protocol/commit.ts";
import type { DID } from "../protocol/did.ts";
import { diff } from "../protocol/diff.ts";
import type { DocumentName } from "../protocol/document_name.ts";
import { Draft } from "../protocol/draft.ts";
import { ValidationError } from "../protocol/errors.ts";
import { copyJson, type Json, valueAt } from "../protocol/json.ts";
import { type Operation, overwrites, type Patch } from "../protocol/patch.ts";
import type { DocumentEntry } from "./mirror_space.ts";
import {
  type BlindWrite,
  type CellOptions,
  type ItemOf,
  type KeyOf,
  type MemberOf,
  operationAt,
  type Place,
  placeAt,
  placeOf,
} from "./place.ts";
import { checkWritten, parseWith, withDefault, withHidden } from "./schema.ts";

/** A cell inside a transaction. It is synchronous, and sees the transaction's own writes. */
export interface TransactionCell<T = unknown> {
  /** The value, or `undefined` if absent. The transaction commits only if it is still the same. */
  get(): T | undefined;
  /** Replaces the value. */
  set(value: T): void;
  /** Removes the value. */
  delete(): void;
  /** Appends one item. */
  push(item: ItemOf<T>): void;
  /** Adds to a number. */
  increment(amount?: number): void;
  /** The cell for a key or an index of this one. */
  key<K extends KeyOf<T>>(key: K): TransactionCell<MemberOf<T, K>>;
}

/** Reads and writes in one space, which commit together or not at all. */
export interface Transaction {
  /** A document of the space. */
  cell<T = unknown>(id: string, options?: CellOptions<T>): TransactionCell<T>;
  /** Gives a principal, or with `"*"` everyone else, a level. */
  grantSpaceAccess(principal: string, level: Level): void;
  /** Removes a principal. The transaction's own writes do not reach them. */
  revokeSpaceAccess(principal: string): void;
}

interface Touched {
  readonly operations: Operation[];
  /** The document with `operations` applied, once it is needed. */
  draft?: Draft;
  /** The copy that the draft began from. */
  base?: Read;
  /** Whether the function saw that copy, which makes it a condition of the commit. */
  seen?: boolean;
  /** The places that were written through a schema. */
  readonly checks: Place[];
}

/** Stops a run that needs a document which is not loaded. The function runs again when it is. */
const NOT_LOADED = new Error("Postern is loading a document; let this error pass");

/** One run of a transaction's function. */
export class TransactionRun implements Transaction {
  /** The documents that the run must wait for, even if its function caught the interruption. */
  missing: DocumentEntry[] | undefined;
  readonly #space: DID;
  readonly #load: (name: DocumentName) => DocumentEntry;
  readonly #touched = new Map<DocumentName, Touched>();
  readonly #access: AccessChange[] = [];
  #over = false;

  constructor(space: DID, load: (name: DocumentName) => DocumentEntry) {
    this.#space = space;
    this.#load = load;
  }

  /** What the run's result depends on. */
  get reads(): Read[] {
    return [...this.#touched.values()].flatMap(({ base, seen }) => base && seen ? [base] : []);
  }

  cell<T>(id: string, options?: CellOptions<T>): TransactionCell<T> {
    const place = placeOf(this.#space, id, options);
    this.#touch(place);
    return this.#cellAt(place);
  }

  grantSpaceAccess(principal: string, level: Level): void {
    this.#checkRunning();
    this.#access.push([parseGrantee(principal), parseLevel(level)]);
  }

  revokeSpaceAccess(principal: string): void {
    this.#checkRunning();
    this.#access.push([parseGrantee(principal), null]);
  }

  /** Writes only the difference that `change` makes. */
  update<T>(place: Place, change: (value: T | undefined) => T): T {
    const edited = change(this.#get(place) as T | undefined);
    const stored = this.#draft(place).at(place.path);
    this.write(place, diff(stored, copyJson(edited, place.path, stored), place.path));
    return this.#get(place) as T;
  }

  write(place: Place, patch: Patch): void {
    const touched = this.#touch(place);
    if (overwrites(patch)) {
      touched.operations.length = 0;
      touched.draft ??= new Draft(undefined);
      // What is read from now on is the transaction's own.
      if (!touched.seen) touched.base = undefined;
    } else if (place.schema) patch = withDefault(place.schema, this.#draft(place), patch);
    if (place.schema) touched.checks.push(place);
    touched.draft?.apply(patch);
    for (const operation of patch) touched.operations.push(operation);
  }

  /** Ends the run, and returns what it asks of the server. */
  finish(): Commit {
    const writes: Write[] = [];
    for (const [name, { operations, draft, checks }] of this.#touched) {
      if (operations.length > 0) writes.push([name, operations]);
      // One check of the whole serves for many writes.
      const [{ schema, path } = { schema: undefined, path: [] }] = checks;
      if (schema) checkWritten(schema, draft!.value, checks.length === 1 ? path : []);
    }
    this.#over = true;
    const { reads } = this;
    return this.#access.length > 0 ? { writes, reads, access: this.#access } : { writes, reads };
  }

  #cellAt<T>(place: Place): TransactionCell<T> {
    const write = (kind: BlindWrite, value?: unknown) =>
      this.write(place, [operationAt(place, kind, value)]);
    return {
      get: () => this.#get(place) as T | undefined,
      set: (value) => write("set", value),
      delete: () => write("delete"),
      push: (item) => write("push", item),
      increment: (amount = 1) => write("increment", amount),
      key: (...keys) => this.#cellAt(placeAt(place, keys)),
    };
  }

  #touch({ name }: Place): Touched {
    this.#checkRunning();
    let touched = this.#touched.get(name);
    if (!touched) this.#touched.set(name, touched = { operations: [], checks: [] });
    return touched;
  }

  #get(place: Place): Json | undefined {
    const draft = this.#draft(place);
    this.#touch(place).seen = true;
    if (!place.schema) return draft.at(place.path);
    const parsed = valueAt(parseWith(place.schema, draft.value), place.path);
    return withHidden(draft.at(place.path), parsed);
  }

  #draft(place: Place): Draft {
    const touched = this.#touch(place);
    if (touched.draft) return touched.draft;
    const entry = this.#load(place.name);
    const error = entry.space.error ?? entry.error;
    if (error) throw error;
    if (!entry.copy.known) {
      // Cells that were made and not written are most likely about to be read.
      const unread = [...this.#touched].filter(([, { operations }]) => operations.length === 0);
      this.missing ??= [entry, ...unread.map(([name]) => this.#load(name))];
      throw NOT_LOADED;
    }
    touched.base = entry.copy.read;
    touched.draft = new Draft(entry.copy.value);
    touched.draft.apply(touched.operations);
    return touched.draft;
  }

  #checkRunning(): void {
    if (this.#over) throw mustBeSynchronous();
  }
}

export function mustBeSynchronous(): ValidationError {
  return new ValidationError(
    "A transaction's function must be synchronous: tx.cell(id).get() needs no await",
    { code: "async" },
  );
}
