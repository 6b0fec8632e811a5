// What the routes of pieces share: their paths, and the statuses of a pattern's failures.
import { PosternError } from "../../../protocol/errors/errors.ts";
import { runsNoPatterns } from "../serving/event_commits.ts";
import { failure, SPACE } from "./exchange.ts";
import type { Route } from "./route.ts";

export const PIECES = `${SPACE}/pieces`;
export const PIECE = `${PIECES}/:piece`;

/** Statuses by an error's name and code. Any other error has the status that it has on every route. */
type Statuses = Readonly<Record<string, number>>;

const STATUSES: Statuses = {
  "ValidationError piece": 404,
  "ValidationError output": 404,
  "PatternError refused": 422,
  "PatternError backoff": 429,
  "PatternError stalled": 503,
};

/** A route that needs the server to run patterns. `statuses` are its own, ahead of those that all such routes have. */
export function pieceRoute(route: Route, statuses?: Statuses): Route {
  return {
    ...route,
    async handle(exchange, api) {
      if (!api.server.runtime) return failure(runsNoPatterns(), 501);
      try {
        return await route.handle(exchange, api);
      } catch (error) {
        if (!(error instanceof PosternError)) throw error;
        const kind = `${error.name} ${error.code}`;
        return failure(error, statuses?.[kind] ?? STATUSES[kind]);
      }
    },
  };
}
