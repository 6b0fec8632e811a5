import {
  type Access,
  type AccessList,
  type Members,
  membersOf,
  resolveAccess,
} from "../../protocol/access_list.ts";
import { accessListName, narrowerScope } from "../../protocol/document_name.ts";
import { quote, ValidationError } from "../../protocol/errors.ts";
import { deepFreeze, isJsonObject } from "../../protocol/json.ts";
import { Cell } from "../cell.ts";
import { runningAction } from "../graph.ts";

/**
 * What the principal may do in the space where `target` lives: a level, `"none"`, or `undefined`
 * while that is not known. It is advice for a UI; the server decides what is allowed.
 */
export function spaceAccess(target: Cell | undefined): Access | undefined {
  return standingIn("spaceAccess", target, arguments.length).access;
}

/** The members of the space where `target` lives, or `undefined` unless the principal is let in. */
export function spaceMembers(target: Cell | undefined): Members | undefined {
  const { access, list } = standingIn("spaceMembers", target, arguments.length);
  return list && access !== "none" ? deepFreeze(membersOf(list)) : undefined;
}

function standingIn(
  builder: string,
  target: Cell | undefined,
  argumentCount: number,
): { access?: Access; list?: AccessList } {
  const action = runningAction();
  const misuse = (problem: string) =>
    new ValidationError(`${builder}() ${problem}`, { code: "builder" });
  if (!action) throw misuse("depends on who is asking, so call it inside computed()");
  if (argumentCount === 0 || !(target === undefined || target instanceof Cell)) {
    throw misuse(`needs a cell in the space to ask about: got ${quote(target)}`);
  }
  // The answer differs by who asks, even while it is "not known".
  action.scope = narrowerScope(action.scope, "user");
  const principal = target?.runtime.homeSpacePrincipalFor();
  if (!target || !principal) return {};

  const { runtime, address: { space } } = target;
  const value = runtime.sources.read(space, accessListName(space));
  runtime.spaceAccessWatch.register(space, action);
  if (runtime.storage.spaceAccessError(space)) return { access: "none" };
  if (!isJsonObject(value)) return {};
  const list = value as AccessList;
  return { access: resolveAccess(list, principal), list };
}
