import { quote, ValidationError } from "../../../protocol/errors/errors.ts";
import { ACT_FOR } from "../../../protocol/identity/statements.ts";
import { NEXT_SPACE } from "../../endpoint/next_space.ts";
import type { Exchange } from "./exchange.ts";

const LOOKS_LIKE_OURS = /^(x[-_])?postern[-_]/;
const KNOWN = [ACT_FOR.toLowerCase(), NEXT_SPACE];

/** Refuses a misspelt `Postern-Act-For`. If it were ignored, the request would have the service's own rights. */
export function checkOwnHeaders({ req }: Exchange): void {
  for (const name of req.raw.headers.keys()) {
    if (!LOOKS_LIKE_OURS.test(name) || KNOWN.includes(name)) continue;
    const message = `There is no header ${quote(name)}: to act for a principal, send ${ACT_FOR}`;
    throw new ValidationError(message, { code: "option" });
  }
}
