import { fromErrorData } from "../../../../protocol/errors/error_data.ts";
import { NEXT_SPACE, type NextSpace, nextSpaceText } from "../../../endpoint/next_space.ts";
import { NOT_OWNER } from "../../../endpoint/refusals.ts";
import type { MemoryServer } from "../../memory_server.ts";
import type { Exchange } from "../exchange.ts";

/** Throws unless this server has the space, and then tells a router where to send the request. */
export function requireOwn({ context }: MemoryServer, { env }: Exchange, next: NextSpace): void {
  if (context.ownership.owns(next.space)) return;
  env.outgoing.setHeader(NEXT_SPACE, nextSpaceText(next));
  throw fromErrorData({ ...NOT_OWNER, outcome: "rejected" });
}
