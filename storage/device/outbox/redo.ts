// Makes the commit of an adopted write, whose code has gone with its tab.
import type { Commit, Read } from "../../../protocol/document/commit.ts";
import type { DocumentName } from "../../../protocol/document/document_name.ts";
import { ConflictError } from "../../../protocol/errors/errors.ts";
import type { Json } from "../../../protocol/json/json.ts";
import { patchFor } from "../../../protocol/transaction/deferred_write.ts";
import { digestOf, type StoredWrite } from "./stored_write.ts";

/** A document as the write finds it. */
export type Copy = { readonly value: Json | undefined; readonly read: Read } | "loading" | "failed";

const lost = (cause: string): ConflictError =>
  new ConflictError(`The write ${cause}, and its code can't run again`, { outcome: "rejected" });

const unrunError = () => lost("was waiting for a document when its client ended");
const changedError = () => lost("depends on a document that has changed");

/** The commit that the write's code would make now, or the error if that can't be known. */
export function redo(
  { commit, seen = [], unrun }: StoredWrite,
  copyOf: (name: DocumentName) => Copy,
): Commit | ConflictError | "loading" {
  if (unrun) {
    const { deferred } = unrun;
    const copy = deferred ? copyOf(deferred.name) : "failed";
    if (typeof copy === "string") return copy === "loading" ? copy : unrunError();
    const patch = patchFor(deferred!, copy.value);
    return patch ? { writes: [[deferred!.name, patch]], reads: [copy.read] } : unrunError();
  }
  if (!commit || seen === "outdated") return changedError();
  // A transaction's function gives the same commit for the same values, so the commit holds if they do.
  const copies = seen.map(([name]) => copyOf(name));
  const reads: Read[] = [];
  for (const [i, copy] of copies.entries()) {
    if (copy === "loading") return copy;
    if (copy === "failed" || digestOf(copy.value) !== seen[i][1]) return changedError();
    reads.push(copy.read);
  }
  return reads.length > 0 ? { ...commit, reads } : commit;
}
