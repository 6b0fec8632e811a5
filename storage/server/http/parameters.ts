import type { MiddlewareHandler } from "hono";
import { quote, ValidationError } from "../../../protocol/errors/errors.ts";
import type { Env, Exchange } from "./exchange.ts";

/**
 * Refuses a URL with any parameter but these, or with one of them twice. One that was ignored could
 * turn a grant with an end into one without, or give a page that only looks right.
 */
export function onlyParameters(known: readonly string[]): MiddlewareHandler<Env> {
  return ({ req }, next) => {
    for (const [name, values = []] of Object.entries(req.queries())) {
      if (!known.includes(name)) {
        const taken = known.length > 0 ? known.join(", ") : "none";
        throw invalid(`This route has no URL parameter ${quote(name)}: it takes ${taken}`);
      }
      if (values.length > 1) throw invalid(`The URL has the parameter ${quote(name)} twice`);
    }
    return next();
  };
}

/** A parameter that is true or false. Its name alone means true, and its absence false. */
export function flagOf({ req }: Exchange, name: string): boolean {
  const given = req.query(name)?.trim().toLowerCase() ?? "false";
  if (["", "true", "false"].includes(given)) return given !== "false";
  throw invalid(`${name} must be true or false: got ${quote(given)}`);
}

function invalid(message: string): ValidationError {
  return new ValidationError(message, { code: "option" });
}
