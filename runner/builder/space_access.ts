import {
  type Access,
  type AccessList,
  type Members,
  membersOf,
  resolveAccess,
} from "../../protocol/access/access_list.ts";
import { type DID, isWellFormedDID } from "../../protocol/identity/did.ts";
import { accessListName, narrowerScope } from "../../protocol/document/document_name.ts";
import { quote, ValidationError } from "../../protocol/errors/errors.ts";
import { isJsonObject } from "../../protocol/json/json.ts";
import { runningFrame } from "../cells/frame.ts";
import { runningAction } from "../graph/graph.ts";
import { hasUnresolved } from "../pieces/allocations.ts";
import { currentReader } from "../cells/address.ts";
import type { CellRuntime } from "../cells/cell_runtime.ts";
import { runtimeOf } from "../runtime_of.ts";
import { spaceOfTarget } from "../cells/target.ts";
import type { Target } from "./types.ts";

/** The principal that the code runs for: a handler's actor, or the one who demands a computation. */
export function currentPrincipal(): DID | undefined {
  return principalFor("currentPrincipal");
}

/**
 * What the current principal may do in the space where `target` lives: a level, `"none"`, or
 * `undefined` while that is not known. The answer is advice for a UI; the server decides what is
 * allowed.
 */
export function spaceAccess(...args: [target: Target]): Access | undefined {
  return standing("spaceAccess", args).access;
}

/** The members of the space where `target` lives, or `undefined` unless the principal is let in. */
export function spaceMembers(...args: [target: Target]): Members | undefined {
  const { access, list } = standing("spaceMembers", args, true);
  return list && access !== "none" ? membersOf(list) : undefined;
}

/**
 * Another principal's level, by the access list alone. `undefined` while the list is loading or
 * denied.
 */
export function spaceAccessOf(target: Target, principal: string): Access | undefined {
  const { runtime } = runningFrame("spaceAccessOf()").origin;
  if (!isWellFormedDID(principal)) {
    const message = `spaceAccessOf() needs a principal's DID: got ${quote(principal)}`;
    throw new ValidationError(message, { code: "did" });
  }
  const space = spaceOfTarget(runtime, [target], "spaceAccessOf");
  const list = space && listOf(runtime, space, principal);
  return list && resolveAccess(list, principal);
}

/** The DID of the space where `target` lives, or `undefined` while that is not known. */
export function spaceOf(...args: [target: Target]): DID | undefined {
  const space = spaceOfTarget(runningFrame("spaceOf()").origin.runtime, args, "spaceOf");
  return hasUnresolved() ? undefined : space;
}

function principalFor(builder: string): DID | undefined {
  const { origin, run } = runningFrame(`${builder}()`);
  const runtime = runtimeOf(origin);
  if (run) return runtime.actingPrincipalFor(run);
  // The answer differs by who asks, even while it is "not known".
  const action = runningAction()!;
  action.scope = narrowerScope(action.scope, "user");
  return runtime.homeSpacePrincipalFor();
}

/**
 * A space's access list, which the caller must not keep. Given a principal, the caller depends only
 * on the entries that decide that principal's level.
 */
function listOf(runtime: CellRuntime, space: DID, principal?: DID): AccessList | undefined {
  const reader = currentReader(runtime);
  const name = accessListName(space);
  const list = reader.view(space, name)?.peek([]);
  for (const path of principal ? [[principal], ["*"]] : [[]]) reader.depend(space, name, path);
  return isJsonObject(list) ? list as AccessList : undefined;
}

function standing(
  builder: string,
  args: readonly unknown[],
  readsAll = false,
): { access?: Access; list?: AccessList } {
  const principal = principalFor(builder);
  const { origin, run } = runningFrame(builder);
  const runtime = runtimeOf(origin);
  const space = spaceOfTarget(runtime, args, builder);
  if (!space || !principal) return {};
  const list = listOf(runtime, space, readsAll ? undefined : principal);
  if (!run) runtime.spaceAccessWatch.register(space, runningAction()!);
  if (runtime.storage.spaceAccessError(space)) return { access: "none" };
  return list ? { access: resolveAccess(list, principal), list } : {};
}
