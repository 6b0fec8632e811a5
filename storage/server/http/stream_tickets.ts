// `EventSource` can't send headers, and proxies log URLs. So a stream's URL holds a ticket, which opens
// that stream alone for a few seconds, and never a token.
import { AuthorizationError } from "../../../protocol/errors/errors.ts";
import type { Exchange } from "./exchange.ts";

/** The ticket in a request for a stream, if it has one. */
export function ticketIn({ req }: Exchange): string | undefined {
  if (req.query("token") === undefined) return req.query("ticket");
  throw new AuthorizationError(
    "A URL must not hold a token: POST to the stream's URL for a ticket, and pass that as ?ticket=",
    { code: "token" },
  );
}

/** What a ticket is good for: the stream's path, and the parameters that say what it shows. */
export function streamOf({ req }: Exchange): string {
  const { pathname, searchParams } = new URL(req.url);
  searchParams.delete("ticket");
  searchParams.delete("lastEventId");
  searchParams.sort();
  return `${pathname}?${searchParams}`;
}
