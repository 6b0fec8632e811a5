import { ABSENT, type Commit } from "../../../protocol/document/commit.ts";
import { type DocumentName, idOf } from "../../../protocol/document/document_name.ts";
import { instanceKey } from "../../../protocol/document/instance_key.ts";
import { quote, ValidationError } from "../../../protocol/errors/errors.ts";
import { overwrites, type Patch } from "../../../protocol/json/patch.ts";
import { itemOf } from "../../../protocol/query/items.ts";
import {
  outdated,
  schemaVersionOf,
  VERSION_FIELD,
} from "../../../protocol/schema/schema_version.ts";
import type { CommitHook } from "../commit/commit_hook.ts";
import type { StagedDocument } from "../commit/staged_document.ts";
import { censusKey, MARKER_KEY, recount } from "./census.ts";
import { type PatchVersion, versionOfPatch } from "./patch_version.ts";

/**
 * Refuses a write that was made for another schema version than its document is at, and counts each
 * collection's items by version.
 */
export const VERSION_GUARD: CommitHook = {
  needs({ writes }, { actor, openIn }, load) {
    for (const [name, patch] of writes) {
      const key = instanceKey(name, actor);
      const record = recordKeyOf(key);
      if (openIn!.documents.get(record)?.version === ABSENT) continue;
      load.contentIfExists(record, record);
      // Anyone may delete, so only a census needs to know what was there.
      const isUncounted = record === MARKER_KEY && patch.length === 1 && patch[0][0] === "delete";
      if (overwrites(patch) && !isUncounted) load.contentIfExists(key, record);
    }
  },

  check(commit, { actor }, attempt) {
    let counts: Map<string, Map<number, number>> | undefined;
    let wasRead: Set<DocumentName> | undefined;
    for (const [name, patch] of commit.writes) {
      const key = instanceKey(name, actor);
      const record = recordKeyOf(key);
      const staged = attempt.document(key);
      const written = versionOfPatch(patch, staged.version !== ABSENT);
      const { kind, version } = written;
      if (kind === "nothing" || (kind === "delete" && record === MARKER_KEY)) continue;
      const stored = isKnown(staged, patch, record) ? schemaVersionOf(staged.draft.peek([])) : 1;
      if (version === stored) continue;
      if (staged.version !== ABSENT) {
        checkOrder(name, stored, written, () => (wasRead ??= namesRead(commit)).has(name));
      }
      const changes = (counts ??= new Map()).get(record) ?? new Map<number, number>();
      changes.set(stored, (changes.get(stored) ?? 0) - 1);
      changes.set(version, (changes.get(version) ?? 0) + 1);
      counts.set(record, changes);
    }
    for (const [record, changes] of counts ?? []) {
      const { draft } = attempt.document(record);
      const patch = record !== MARKER_KEY
        ? recount(draft.peek([]), changes)
        : draft.exists
        ? []
        : MARK;
      if (patch.length > 0) attempt.write(record, patch);
    }
  },
};

const MARK: Patch = [["set", [], true]];

/** The key of the record without which the document under `key` has no schema version. */
function recordKeyOf(key: string): string {
  const item = itemOf(key);
  return item ? censusKey(item.collection) : MARKER_KEY;
}

/** Whether a document's content is loaded. If it is not, it has no record, and so no schema version. */
function isKnown({ isChanged, document }: StagedDocument, patch: Patch, record: string): boolean {
  return isChanged || !overwrites(patch) ||
    document.container.documents.get(record)!.version !== ABSENT;
}

function namesRead({ reads = [] }: Commit): Set<DocumentName> {
  return new Set(reads.map(([name]) => name));
}

/** Throws unless a patch may take a document from the version `stored` to another. */
function checkOrder(
  name: DocumentName,
  stored: number,
  { kind, version }: PatchVersion,
  wasRead: () => boolean,
): void {
  if (kind === "delete" || kind === "relabel") return;
  if (version < stored) {
    throw new ValidationError(
      `${outdated(stored, version).message}. To change ${quote(idOf(name))} by hand, replace all ` +
        `of it with a value that has "${VERSION_FIELD}": ${stored}. If that version is a mistake, ` +
        `set the path ${VERSION_FIELD} alone, or delete the document`,
      { code: "outdated" },
    );
  }
  // A commit that depends on the old document is its migration.
  if (kind === "replace" || wasRead()) return;
  throw new ValidationError(
    `${quote(idOf(name))} is stored at schema version ${stored}, so a write for version ` +
      `${version} can't change only a part of it: read it, and write again`,
    { code: "unmigrated" },
  );
}
