// Most writes are one operation on one document. As a flat array, such a write crosses to the
// worker in half the time, since JSON's cost is mostly that of its arrays and objects.
import type { Commit } from "../document/commit.ts";
import type { DocumentName } from "../document/document_name.ts";
import type { Json, Path } from "../json/json.ts";
import type { Operation } from "../json/patch.ts";
import type { Position } from "../optimistic/position.ts";

export type EditCommand = readonly [
  kind: "edit",
  position: Position,
  space: number,
  name: DocumentName,
  operation: Operation[0],
  operand: Json,
  ...path: Path,
];

const PATH_START = 6;

/** The flat form of a commit, if it has one. */
export function editCommand(
  position: Position,
  space: number,
  commit: Commit,
): EditCommand | undefined {
  for (const field in commit) if (field !== "writes") return undefined;
  const { writes } = commit;
  if (writes.length !== 1 || writes[0][1].length !== 1) return undefined;
  const operation = writes[0][1][0];
  if (operation.length !== 3) return undefined;
  return ["edit", position, space, writes[0][0], operation[0], operation[2], ...operation[1]];
}

export function commitOf(command: EditCommand): Commit {
  const operation = [command[4], command.slice(PATH_START), command[5]] as unknown as Operation;
  return { writes: [[command[3], [operation]]] };
}
