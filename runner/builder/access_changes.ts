import {
  type AccessChange,
  type GrantOptions,
  type Level,
  parseGrant,
} from "../../protocol/access/access_list.ts";
import { parseRevoked } from "../../protocol/access/grantees.ts";
import { handlerFrame } from "../cells/frame.ts";
import { misuse } from "../transaction/pattern_errors.ts";
import { spaceOfTarget } from "../cells/target.ts";
import type { Target } from "./types.ts";

/**
 * In a handler, gives a principal, a group or `"*"` a level in the space where `target` lives. The server
 * checks it against the actor's own rights, and if it refuses, the handler's writes are dropped.
 */
export function grantSpaceAccess(
  target: Target,
  principal: string,
  level: Level,
  options?: GrantOptions,
): void {
  change("grantSpaceAccess", target, parseGrant(principal, level, options));
}

/**
 * In a handler, removes a principal. What the handler writes in that space does not reach the
 * principal.
 */
export function revokeSpaceAccess(target: Target, principal: string): void {
  change("revokeSpaceAccess", target, [parseRevoked(principal), null]);
}

/** In a handler, removes an entry or the mark of a revoke, so that groups and `"*"` decide again. */
export function clearSpaceAccess(target: Target, principal: string): void {
  change("clearSpaceAccess", target, [parseRevoked(principal), "CLEAR"]);
}

function change(builder: string, target: Target, change: AccessChange): void {
  const { origin: { runtime }, run } = handlerFrame(`${builder}()`);
  const space = spaceOfTarget(runtime, [target], builder);
  if (space) return run.changeAccess(space, change);
  // If the run is waiting for a document, this error is dropped with the run, and the handler runs
  // again.
  throw misuse(`${builder}() was given a target that can't be read, so its space is not known`);
}
