import type { Commit, Write } from "../../../protocol/document/commit.ts";
import { idOf, scopeOf } from "../../../protocol/document/document_name.ts";
import type { WriteInput } from "../../../protocol/errors/write_input.ts";
import type { DID } from "../../../protocol/identity/did.ts";
import { VERSION_FIELD } from "../../../protocol/schema/schema_version.ts";
import type { StoredWrite } from "./stored_write.ts";

/** What a stored write was to do. One that makes several changes is a transaction whose `value` lists them. */
export function inputOf({ space, commit, call }: StoredWrite): WriteInput {
  const [id, action] = call ? [call.piece, call.action] : commit?.event?.calls[0] ?? [];
  if (action && "handler" in action) {
    return { kind: "call", space, id: id!, handler: action.handler, value: action.event };
  }
  if (action && "pattern" in action) {
    return { kind: "call", space, id: id!, handler: "create", value: action.state };
  }
  if (commit?.erase) return { kind: "deleteSpace", space };
  if (commit?.recover) return { kind: "recoverSpace", space };
  if (commit?.invites) {
    return { kind: commit.invites[0][1] ? "createInvite" : "withdrawInvite", space };
  }
  const changes = [
    ...commit?.writes.flatMap((write) => editsOf(space, write)) ?? [],
    ...accessChangesOf(space, commit),
  ];
  return changes.length === 1 ? changes[0] : { kind: "transact", space, value: changes };
}

function editsOf(space: DID, [name, patch]: Write): WriteInput[] {
  return patch.flatMap(([kind, path, operand]): WriteInput[] => {
    const at = { space, id: idOf(name), scope: scopeOf(name), path };
    if (kind === "default" || path[0] === VERSION_FIELD) return [];
    if (kind === "splice") return [{ kind: "update", ...at, value: operand }];
    if (kind === "push") return operand.map((value) => ({ kind, ...at, value }));
    return [{ kind, ...at, value: operand }];
  });
}

function accessChangesOf(space: DID, commit: Commit | undefined): WriteInput[] {
  return (commit?.access ?? []).map(([principal, level]) =>
    level && level !== "CLEAR"
      ? { kind: "grant", space, principal, level }
      : { kind: level ? "clear" : "revoke", space, principal }
  );
}
