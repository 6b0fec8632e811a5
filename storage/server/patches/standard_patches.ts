// A patch in a standard format means different operations for different documents. Working those
// out as the commit is applied makes it atomic, with no read beforehand and so no race to lose.
import type { StandardPatch, Write } from "../../../protocol/document/commit.ts";
import { type DocumentName, idOf } from "../../../protocol/document/document_name.ts";
import { instanceKey } from "../../../protocol/document/instance_key.ts";
import { quote, ValidationError } from "../../../protocol/errors/errors.ts";
import type { Limits } from "../../../protocol/errors/limits.ts";
import type { Json } from "../../../protocol/json/json.ts";
import type { Patch } from "../../../protocol/json/patch.ts";
import { itemOf } from "../../../protocol/query/items.ts";
import type { CommitHook } from "../commit/commit_hook.ts";
import { fromJsonPatch, readsInBulk } from "./json_patch.ts";
import { stepsOf } from "./json_patch_steps.ts";
import { fromMergePatch } from "./merge_patch.ts";
import { PatchBudget } from "./patch_budget.ts";

/** It changes nothing in a document that exists. A write may not be empty. */
const NO_CHANGE: Patch = [["default", [], null]];

/** The write that holds a patch's place in a commit, so that rights are checked and its document is loaded. */
export function placeholderFor(name: DocumentName): Write {
  return [name, NO_CHANGE];
}

/** Throws if a patch is malformed, whatever document it is for. */
export function checkStandardPatch([, format, patch]: StandardPatch): void {
  if (format === "json-patch") stepsOf(patch);
  else if (Array.isArray(patch)) {
    throw new ValidationError(
      "An array as a merge patch would replace the document. Send a JSON Patch as " +
        'application/json-patch+json, or in a commit as "patch". To store an array, use PUT or "set"',
      { code: "patchFormat" },
    );
  }
}

/** Replaces the placeholders in a commit by what its `patches` come to. */
export function standardPatches({ frameSize }: Limits): CommitHook {
  return {
    needs({ patches }, { peer }, load) {
      if (patches && peer.isInProcess && patches.some(mayBeSlow)) load.aloneInBatch();
    },

    rewrite(commit, { peer, actor, space }, attempt) {
      if (!commit.patches) return commit;
      if (!peer.isInProcess) {
        const message = "A JSON Patch or a merge patch can be sent only over HTTP";
        throw new ValidationError(message, { code: "commit" });
      }
      const patches = new Map(commit.patches.map((patch) => [patch[0], patch]));
      const budget = new PatchBudget(frameSize);
      const writes = commit.writes.map((write): Write => {
        const [name] = write;
        const patch = patches.get(name);
        if (!patch) return write;
        const document = attempt.document(instanceKey(name, actor)).draft.peek([]);
        if (document === undefined) {
          const message = `There is no document ${quote(itemOf(name)?.id ?? idOf(name))} to patch`;
          throw new ValidationError(message, { code: "absent", space });
        }
        const operations = operationsFor(document, patch, budget);
        return [name, operations.length > 0 ? operations : NO_CHANGE];
      });
      return { ...commit, writes };
    },
  };
}

function mayBeSlow([, format, patch]: StandardPatch): boolean {
  return format === "json-patch" && stepsOf(patch).some(readsInBulk);
}

function operationsFor(
  document: Json,
  [, format, patch]: StandardPatch,
  budget: PatchBudget,
): Patch {
  return format === "merge-patch"
    ? fromMergePatch(document, patch, budget)
    : fromJsonPatch(document, stepsOf(patch), budget);
}
