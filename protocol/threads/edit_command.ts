// Most writes are one operation on one document. As a flat array, such a write crosses to the
// worker in half the time, since JSON's cost is mostly that of its arrays and objects.
import type { Commit } from "../document/commit.ts";
import type { DocumentName } from "../document/document_name.ts";
import type { Json, Path } from "../json/json.ts";
import type { Operation, Patch } from "../json/patch.ts";
import type { Position } from "../optimistic/position.ts";
import { statesVersion, VERSION_FIELD } from "../schema/schema_version.ts";

export type EditCommand = readonly [
  /** With `"add"`, the write `isNew`. */
  kind: "edit" | "add",
  position: Position,
  space: number,
  name: DocumentName,
  /** The schema version that the patch states first, or 0. */
  version: number,
  operation: Operation[0],
  operand: Json,
  ...path: Path,
];

const PATH_START = 7;
const VERSION_PATH: Path = Object.freeze([VERSION_FIELD]);

/** The flat form of a commit, if it has one. */
export function editCommand(
  position: Position,
  space: number,
  commit: Commit,
): EditCommand | undefined {
  for (const field in commit) if (field !== "writes") return undefined;
  const { writes } = commit;
  if (writes.length !== 1) return undefined;
  const [name, patch, isNew] = writes[0];
  const version = patch.length === 2 && statesVersion(patch[0]) ? patch[0][2] as number : 0;
  const operation = patch[version ? 1 : 0];
  if ((!version && patch.length !== 1) || operation.length !== 3) return undefined;
  const kind = isNew ? "add" : "edit";
  return [kind, position, space, name, version, operation[0], operation[2], ...operation[1]];
}

export function commitOf(command: EditCommand): Commit {
  const operation = [command[5], command.slice(PATH_START), command[6]] as unknown as Operation;
  const version = command[4];
  const patch: Patch = version ? [["set", VERSION_PATH, version], operation] : [operation];
  return { writes: [command[0] === "add" ? [command[3], patch, true] : [command[3], patch]] };
}
