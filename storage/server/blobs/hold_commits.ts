import { hashHeldBy, type Hold } from "../../../protocol/blobs/holds.ts";
import type { DocumentName } from "../../../protocol/document/document_name.ts";
import { quote, ValidationError } from "../../../protocol/errors/errors.ts";
import { overwrites, type Patch } from "../../../protocol/json/patch.ts";
import type { CommitHook } from "../commit/commit_hook.ts";
import { type BlobRecord, isUnwanted, patchFor, recordKey, withoutUploads } from "./blob_record.ts";
import type { Releases } from "./releases.ts";

/** How many times a piece holds a blob after a patch to its `Hold`. */
function countAfter(name: DocumentName, patch: Patch): number {
  if (patch.length === 1 && overwrites(patch)) {
    const [[kind, , value]] = patch;
    if (kind === "delete") return 0;
    const count = (value as Partial<Hold> | null)?.count;
    if (Number.isSafeInteger(count) && count! > 0) return count!;
  }
  const message = `${quote(name)} is a piece's hold on a blob: change it with hold() and release()`;
  throw new ValidationError(message, { code: "hold" });
}

/**
 * Keeps each blob's record in step with the holds that commits write. A new hold takes over one of its
 * sender's own uploads, and nobody else's. An import writes holds before their blobs.
 */
export function holdCommits(releases: Releases): CommitHook {
  return {
    needs({ writes }, _session, load) {
      for (const [name] of writes) {
        const hash = hashHeldBy(name);
        if (hash) { for (const key of [name, recordKey(hash)]) load.content(key); }
      }
    },
    check({ writes, as }, { space, actor }, attempt) {
      const principal = as ?? actor.principal;
      const valueOf = <T>(key: string) => attempt.document(key).draft.peek([]) as T | undefined;
      let records: Map<string, BlobRecord> | undefined;
      for (const [name, patch] of writes) {
        const hash = hashHeldBy(name);
        if (!hash) continue;
        const [before, after] = [valueOf<Hold>(name)?.count ?? 0, countAfter(name, patch)];
        const record = records?.get(hash) ?? valueOf<BlobRecord>(recordKey(hash)) ?? {};
        (records ??= new Map()).set(hash, {
          ...withoutUploads(record, principal, Math.max(0, after - before)),
          pieces: (record.pieces ?? 0) + Math.sign(after) - Math.sign(before),
        });
      }
      for (const [hash, record] of records ?? []) {
        attempt.write(recordKey(hash), patchFor(record));
        if (isUnwanted(record)) releases.add({ space, principal }, hash);
      }
    },
  };
}
