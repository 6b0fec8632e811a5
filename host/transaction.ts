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
import { parseWith, restoreHidden, type Schema } from "./schema.ts";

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
  /** The document with `operations` applied, once it has been read. */
  draft?: Draft;
  read?: Read;
  schema?: Schema;
}

/** Stops a run that has read a document which is not loaded. The function runs again when it is. */
const NOT_LOADED = new Error("Postern is loading a document; let this error pass");

/** One run of a transaction's function. */
export class TransactionRun implements Transaction {
  /** The document that the run must wait for, even if its function caught the interruption. */
  missing: DocumentEntry | undefined;
  readonly #space: DID;
  readonly #load: (name: DocumentName) => DocumentEntry;
  readonly #touched = new Map<DocumentName, Touched>();
  readonly #access: AccessChange[] = [];
  #over = false;

  constructor(space: DID, load: (name: DocumentName) => DocumentEntry) {
    this.#space = space;
    this.#load = load;
  }

  cell<T>(id: string, options?: CellOptions<T>): TransactionCell<T> {
    return this.#cellAt(placeOf(this.#space, id, options));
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
    const document = this.#read(place);
    const stored = valueAt(document, place.path);
    const parsed = valueAt(parseWith(place.schema, document), place.path);
    const edited = change(parsed as T | undefined);
    const whole = place.schema ? restoreHidden(stored, parsed, edited) : edited;
    this.#write(place, diff(stored, copyJson(whole, place.path, stored), place.path));
    return valueAt(parseWith(place.schema, this.#read(place)), place.path) as T;
  }

  /** Ends the run, and returns what it asks of the server. */
  finish(): Commit {
    const writes: Write[] = [];
    const reads: Read[] = [];
    for (const [name, { operations, read, draft, schema }] of this.#touched) {
      if (read) reads.push(read);
      if (operations.length === 0) continue;
      writes.push([name, operations]);
      if (schema && draft) parseWith(schema, draft.value);
    }
    this.#over = true;
    return this.#access.length > 0 ? { writes, reads, access: this.#access } : { writes, reads };
  }

  #cellAt<T>(place: Place): TransactionCell<T> {
    const write = (kind: BlindWrite, value?: unknown) =>
      this.#write(place, [operationAt(place, kind, value)]);
    return {
      get: () => valueAt(parseWith(place.schema, this.#read(place)), place.path) as T | undefined,
      set: (value) => write("set", value),
      delete: () => write("delete"),
      push: (item) => write("push", item),
      increment: (amount = 1) => write("increment", amount),
      key: (key) => this.#cellAt(placeAt(place, key)),
    };
  }

  #touch({ name, schema }: Place): Touched {
    this.#checkRunning();
    const touched = this.#touched.get(name) ?? { operations: [] };
    this.#touched.set(name, touched);
    touched.schema ??= schema;
    return touched;
  }

  #read(place: Place): Json | undefined {
    const touched = this.#touch(place);
    if (!touched.draft) {
      const entry = this.#load(place.name);
      const error = entry.space.error ?? entry.error;
      if (error) throw error;
      if (!entry.copy.known) {
        this.missing ??= entry;
        throw NOT_LOADED;
      }
      touched.read = entry.copy.read;
      touched.draft = new Draft(entry.copy.value);
      touched.draft.apply([...touched.operations]);
    }
    return touched.draft.value;
  }

  #write(place: Place, patch: Patch): void {
    const touched = this.#touch(place);
    if (overwrites(patch)) {
      touched.operations.length = 0;
      touched.draft ??= new Draft(undefined);
    }
    touched.draft?.apply(patch);
    for (const operation of patch) touched.operations.push(operation);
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
