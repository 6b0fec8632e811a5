// JSON Merge Patch, RFC 7396.
import {
  isJsonObject,
  type Json,
  memberOf,
  type Path,
  setMember,
} from "../../../protocol/json/json.ts";
import type { Operation, Patch } from "../../../protocol/json/patch.ts";
import type { PatchBudget } from "./patch_budget.ts";

/** The operations that do to `document` what a merge patch says. */
export function fromMergePatch(document: Json, patch: Json, budget: PatchBudget): Patch {
  const operations: Operation[] = [];
  const add = (operation: Operation) => void operations.push(budget.paidFor(operation));

  function merge(target: Json | undefined, part: Json, path: Path): void {
    if (!isJsonObject(part) || !isJsonObject(target)) return add(["set", path, withoutNulls(part)]);
    for (const [key, member] of Object.entries(part)) {
      const old = memberOf(target, key);
      if (member !== null) merge(old, member, [...path, key]);
      else if (old !== undefined) add(["delete", [...path, key]]);
    }
  }

  merge(document, patch, []);
  return operations;
}

/** What merging into nothing gives. A `null` in an array is data, and stays. */
function withoutNulls(value: Json): Json {
  if (!isJsonObject(value)) return value;
  const kept = {};
  for (const [key, member] of Object.entries(value)) {
    if (member !== null) setMember(kept, key, withoutNulls(member));
  }
  return kept;
}
