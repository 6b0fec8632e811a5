import type { AccessChange } from "../access/access_list.ts";
import type { Commit, Read, Version, Write } from "../document/commit.ts";
import type { DocumentName } from "../document/document_name.ts";
import { type DocumentView, Draft } from "../json/draft.ts";
import type { DocumentCopy } from "../optimistic/optimistic_document.ts";
import { type Operation, overwrites, type Patch } from "../json/patch.ts";
import type { Path } from "../json/json.ts";
import type { Versioning } from "../schema/schema_version.ts";
import { type Anchors, hasIndex, IndexTracker, type PathUse, revealsAll } from "./index_tracker.ts";

interface Touched {
  operations: Operation[];
  isNew?: true;
  /** What the run has asked for, if `operations` also migrate the document. */
  edits?: Operation[];
  /** The document with `operations` applied, once it is looked at after a write. */
  draft?: Draft;
  /** Set while `operations` state this versioning's version. */
  stated?: Versioning;
  /** Set once the commit depends on the local copy. */
  read?: Read;
  /** Made when the run first uses an index. Until then `knownPaths` keeps what it will need. */
  indexes?: IndexTracker;
  knownPaths?: Path[];
}

/** Collects what one synchronous run of a transaction reads and writes in one space. */
export class CommitBuilder {
  readonly access: AccessChange[] = [];
  #creates: DocumentName[] | undefined;
  readonly #copyOf: (name: DocumentName) => DocumentCopy | undefined;
  readonly #anchors: () => Anchors;
  readonly #touched = new Map<DocumentName, Touched>();

  /** `copyOf` gives a document's local copy, or `undefined` if that is not known. */
  constructor(copyOf: (name: DocumentName) => DocumentCopy | undefined, anchors: () => Anchors) {
    this.#copyOf = copyOf;
    this.#anchors = anchors;
  }

  /** What the run's result depends on. */
  get reads(): Read[] {
    const reads: Read[] = [];
    for (const { read } of this.#touched.values()) if (read) reads.push(read);
    return reads;
  }

  get commit(): Commit {
    const writes: Write[] = [];
    let edits: [DocumentName, Patch][] | undefined;
    for (const [name, touched] of this.#touched) {
      const { operations, isNew } = touched;
      if (operations.length > 0) writes.push(isNew ? [name, operations, true] : [name, operations]);
      if (touched.edits) (edits ??= []).push([name, touched.edits]);
    }
    const { reads, access } = this;
    const commit = {
      writes,
      reads: reads.length > 0 ? reads : undefined,
      access: access.length > 0 ? access : undefined,
      creates: this.#creates,
    };
    return edits ? { ...commit, edits } : commit;
  }

  /** Has the commit rejected if a document that it writes exists already. */
  expectNew(name: DocumentName): void {
    (this.#creates ??= []).push(name);
    this.#touch(name).isNew = true;
  }

  hasWritten(name: DocumentName): boolean {
    return !!this.#touched.get(name)?.operations.length;
  }

  /** A document with the run's own writes, or `undefined` if it is not known. */
  view(name: DocumentName): DocumentView | undefined {
    const touched = this.#touched.get(name);
    if (!touched?.operations.length) return this.#copyOf(name)?.view;
    if (touched.draft) return touched.draft;
    const copy = overwrites(touched.operations) ? { value: undefined } : this.#copyOf(name);
    if (!copy) return undefined;
    const draft = new Draft(copy.value);
    draft.apply(touched.operations);
    return touched.draft = draft;
  }

  /** Pass each path through this before using it: see `IndexTracker`. With `versioning`, its indexes are those of the migrated document. */
  follow(name: DocumentName, path: Path, use: PathUse, versioning?: Versioning): Path {
    const migrated = (view?: DocumentView) => view && (versioning?.viewOf(view) ?? view);
    const view = hasIndex(path) ? migrated(this.view(name)) : undefined;
    const touched = this.#touch(name);
    if (view && !touched.indexes) {
      const original = overwrites(touched.operations) ? undefined : this.#copyOf(name)?.view;
      touched.indexes = new IndexTracker(name, this.#anchors(), migrated(original));
      for (const known of touched.knownPaths ?? []) touched.indexes.noteKnown(known);
    }
    const followed = view ? touched.indexes!.follow(view, path, use) : path;
    if (touched.indexes?.hasWritten) this.dependOn(name);
    if (!revealsAll(use)) return followed;
    if (touched.indexes) touched.indexes.noteKnown(path);
    else (touched.knownPaths ??= []).push(path);
    return followed;
  }

  /** Makes the commit conditional on the copy behind a view, unless the run has replaced it all. */
  dependOn(name: DocumentName): void {
    const touched = this.#touch(name);
    if (!overwrites(touched.operations)) touched.read ??= this.#copyOf(name)?.read;
  }

  /** Makes the commit conditional on a version of a document of which there may be no copy. */
  dependOnVersion(name: DocumentName, version: Version): void {
    this.#touch(name).read ??= [name, version];
  }

  /** With `versioning`, the patch is to the migrated document, which must be known unless it overwrites. */
  write(name: DocumentName, patch: Patch, versioning?: Versioning): void {
    if (patch.length === 0) return;
    const touched = this.#touch(name);
    const asked = patch;
    if (versioning) {
      const view = overwrites(patch) ? undefined : this.view(name)!;
      const copy = view && !overwrites(touched.operations) && this.#copyOf(name);
      if (copy && versioning.needsPrecondition(view, copy.confirmedView)) this.dependOn(name);
      patch = versioning.storedPatch(patch, view, touched.stated === versioning);
    }
    touched.draft?.apply(patch);
    touched.stated = versioning;
    if (overwrites(patch)) {
      touched.edits = overwrites(asked) ? undefined : touched.edits ?? touched.operations;
      touched.operations = [];
    }
    if (touched.edits) { for (const operation of asked) touched.edits.push(operation); }
    for (const operation of patch) touched.operations.push(operation);
  }

  #touch(name: DocumentName): Touched {
    let touched = this.#touched.get(name);
    if (!touched) this.#touched.set(name, touched = { operations: [] });
    return touched;
  }
}
