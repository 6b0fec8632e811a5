import { AuthorizationError } from "../../protocol/errors/errors.ts";
import type { DID } from "../../protocol/identity/did.ts";
import type { Settings } from "./settings.ts";

/** Why a principal who has signed in may not act for another, if they may not. */
export function refusalToActFor(
  { serviceDids }: Settings,
  via: DID,
): AuthorizationError | undefined {
  if (serviceDids.has(via)) return undefined;
  return new AuthorizationError(`Only a service DID can act for a principal: ${via} is not one`, {
    code: "service",
  });
}
