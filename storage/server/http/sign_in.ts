import { parsePrincipal } from "../../../protocol/access/grantees.ts";
import { ACT_FOR } from "../../../protocol/identity/statements.ts";
import { refusalToActFor } from "../../endpoint/acting.ts";
import { checkOwnHeaders } from "./own_headers.ts";
import { RequestRates } from "./request_rates.ts";
import { STREAM_PATH } from "../../endpoint/stream_path.ts";
import { type Bearer, TICKET_LIFETIME, type Tokens } from "./tokens.ts";
import { streamOf, ticketIn } from "./stream_tickets.ts";
import type { MemoryServer } from "../memory_server.ts";
import type { Routes } from "./exchange.ts";

/** Adds the check of a token ahead of all routes added after it. */
export function addSignIn(routes: Routes, server: MemoryServer, tokens: Tokens): void {
  const rates = new RequestRates(server.context);

  // Ahead of every route below, so that a 401 never follows a side effect.
  routes.use("/api/*", async (exchange, next) => {
    checkOwnHeaders(exchange);
    const { req } = exchange;
    const isStream = STREAM_PATH.test(req.path);
    const token = req.header("authorization")?.match(/^bearer +(\S+)/i)?.[1];
    const ticket = !token && isStream && req.method === "GET" && ticketIn(exchange);
    // A JWT has three parts, and our own tokens have two.
    const signedIn = ticket
      ? tokens.verifyTicket(ticket, streamOf(exchange))
      : token?.split(".").length === 3
      ? await server.facade.logins.verify(token)
      : tokens.verify(token);
    // A ticket names its principal itself.
    const named = ticket ? undefined : req.header(ACT_FOR);
    const bearer = named === undefined ? signedIn : actingFor(server, signedIn, named);
    rates.charge(bearer.principal);
    exchange.set("bearer", bearer);
    if (!isStream || req.method !== "POST") return next();
    return exchange.json({
      ticket: tokens.ticket(bearer, streamOf(exchange)),
      expiresIn: TICKET_LIFETIME / 1000,
    });
  });
}

function actingFor(
  { context }: MemoryServer,
  { principal: via, expiresAt }: Bearer,
  named: string,
): Bearer {
  const refusal = refusalToActFor(context.settings, via);
  if (refusal) throw refusal;
  return { principal: parsePrincipal(named), via, expiresAt };
}
