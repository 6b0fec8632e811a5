import { parseDID } from "../../../protocol/identity/did.ts";
import { memberOf } from "../../../protocol/json/json.ts";
import { TOKEN_PATH } from "../../../protocol/identity/statements.ts";
import { RequestRates } from "./request_rates.ts";
import { STREAM_PATH } from "../../endpoint/stream_path.ts";
import { TICKET_LIFETIME, Tokens } from "./tokens.ts";
import { streamOf, ticketIn } from "./stream_tickets.ts";
import type { Hosts } from "../../endpoint/hosts.ts";
import type { MemoryServer } from "../memory_server.ts";
import { jsonOf, type Routes, SMALL_BODY } from "./exchange.ts";

/** Adds the routes that issue tokens, and the check of a token ahead of all routes added after these. */
export function addSignIn(routes: Routes, server: MemoryServer, hosts: () => Hosts): void {
  const { audience, settings } = server.context;
  const tokens = new Tokens(server.context);
  const rates = new RequestRates(server.context);

  routes.get(TOKEN_PATH, (exchange) => exchange.json({ audience, challenge: tokens.challenge() }));
  routes.post(TOKEN_PATH, async (exchange) => {
    const body = await jsonOf(exchange, SMALL_BODY);
    const [challenge = "", signature = "", host] = ["challenge", "signature", "host"]
      .map((key) => memberOf(body, key))
      .map((value) => typeof value === "string" ? value : undefined);
    const token = tokens.issue({
      principal: parseDID(memberOf(body, "principal"), "principal"),
      challenge,
      host,
      signature,
    }, hosts());
    return exchange.json({ token, expiresIn: settings.timing.lease / 1000 });
  });

  // Ahead of every route below, so that a 401 never follows a side effect.
  routes.use("/api/*", async (exchange, next) => {
    const { req } = exchange;
    const isStream = STREAM_PATH.test(req.path);
    const token = req.header("authorization")?.match(/^bearer +(\S+)/i)?.[1];
    const ticket = !token && isStream && req.method === "GET" && ticketIn(exchange);
    // A JWT has three parts, and our own tokens have two.
    const bearer = ticket
      ? tokens.verifyTicket(ticket, streamOf(exchange))
      : token?.split(".").length === 3
      ? await server.facade.logins.verify(token)
      : tokens.verify(token);
    rates.charge(bearer.principal);
    exchange.set("bearer", bearer);
    if (!isStream || req.method !== "POST") return next();
    return exchange.json({
      ticket: tokens.ticket(bearer, streamOf(exchange)),
      expiresIn: TICKET_LIFETIME / 1000,
    });
  });
}
