import { Draft } from "../../protocol/json/draft.ts";
import { deepFreeze, type Json } from "../../protocol/json/json.ts";
import type { Operation, Patch } from "../../protocol/json/patch.ts";
import { checkedWrite } from "../../protocol/query/item_writes.ts";
import { currentView } from "../../protocol/schema/current_view.ts";
import { definitionOf, partsOf, type Schema } from "../../protocol/schema/parts.ts";
import { partAround } from "../../protocol/schema/paths.ts";
import { versioningOf } from "../../protocol/schema/schema_version.ts";
import type { DeferredWrite } from "../../protocol/transaction/deferred_write.ts";
import type { CellAddress } from "./cell_address.ts";

/** Checks a write through a schema for each outline of its document in which the rest does not matter. */
export function deferWrite(address: CellAddress, operation: Operation): DeferredWrite | undefined {
  const { name, path } = address;
  // An index names no item until the list has been seen.
  if (path.some((key) => typeof key === "number")) return undefined;
  const schema = address.schema!;
  const versioning = versioningOf(schema);
  const outline = (depth: number, innermost: Json) => {
    const fields = deepFreeze(
      path.slice(0, depth).reduceRight((inner: Json, key) => ({ [key]: inner }), innermost),
    );
    return new Draft(versioning?.withVersion(fields) ?? fields);
  };
  const patchOn = (stored: Draft): Patch | undefined => {
    try {
      const patch = checkedWrite(schema, currentView(schema, stored), address, [operation]);
      return versioning?.storedPatch(patch, stored) ?? patch;
    } catch {
      return undefined;
    }
  };
  const checked = {
    name,
    path,
    version: versioning?.version ?? 1,
    noDocument: patchOn(new Draft(undefined)),
  };
  const [kind, , operand] = operation;
  if (versioning && path.length === 0) return checked;
  const present = outline(path.length, kind === "push" ? [] : 0);
  const part = partAround(schema, currentView(schema, present), path);
  if (part.path !== path) return checked;
  const buildsOn = kind === "push"
    ? partsOf(part.schema, []) && "array"
    : kind === "increment"
    ? unboundedNumber(part.schema, operand)
    : undefined;
  const replaces = kind === "set" || kind === "delete";
  return {
    ...checked,
    buildsOn,
    absent: path.length > 0 ? patchOn(outline(path.length - 1, {})) : undefined,
    present: replaces || buildsOn ? patchOn(present) : undefined,
  };
}

/** The kind of number that a schema takes, if it takes any such number plus `amount`. */
function unboundedNumber(schema: Schema, amount: number): "number" | "integer" | undefined {
  const { type, innerType, format, checks = [] } = definitionOf(schema) ?? {};
  if (["default", "prefault", "optional", "nullable"].includes(type!)) {
    return checks.length > 0 ? undefined : unboundedNumber(innerType!, amount);
  }
  if (type !== "number" || Math.abs(amount) >= 2 ** 52) return undefined;
  const formats = [
    ...format ? [format] : [],
    ...checks.map((check) => definitionOf(check)?.format),
  ];
  if (formats.length === 0) return "number";
  return formats.every((format) => format === "safeint") ? "integer" : undefined;
}
