// The routes by which a key gets a bearer token.
import * as z from "zod/mini";
import { parseDID } from "../../../protocol/identity/did.ts";
import { TOKEN_PATH } from "../../../protocol/identity/statements.ts";
import { memberOf } from "../../../protocol/json/json.ts";
import { described } from "../calls/route_description.ts";
import { jsonOf, SMALL_BODY } from "./exchange.ts";
import type { Route } from "./route.ts";

export const TOKEN_ROUTES: readonly Route[] = [{
  name: "getChallenge",
  kind: "public",
  method: "GET",
  path: TOKEN_PATH,
  summary: "Get a challenge to sign",
  schemas: ({ ok }) => ({
    responses: ok("It is good once", z.object({ audience: z.string(), challenge: z.string() })),
  }),
  handle: (exchange, { server, tokens }) =>
    exchange.json({ audience: server.context.audience, challenge: tokens.challenge() }),
}, {
  name: "createToken",
  kind: "public",
  method: "POST",
  path: TOKEN_PATH,
  summary: "Trade a signed challenge for a bearer token",
  schemas: ({ did, ok }) => ({
    json: z.object({
      principal: did,
      challenge: z.string(),
      host: described(z.string(), "The host that the client dialed"),
      signature: described(z.string(), "Ed25519, in base64url"),
    }),
    responses: ok(
      "The token, and how many seconds it lasts",
      z.object({ token: z.string(), expiresIn: z.number() }),
    ),
  }),
  async handle(exchange, { server, tokens, hosts }) {
    const body = await jsonOf(exchange, SMALL_BODY);
    const [challenge = "", signature = "", host] = ["challenge", "signature", "host"]
      .map((key) => memberOf(body, key))
      .map((value) => typeof value === "string" ? value : undefined);
    const principal = parseDID(memberOf(body, "principal"), "principal");
    const token = tokens.issue({ principal, challenge, host, signature }, hosts());
    return exchange.json({ token, expiresIn: server.context.settings.timing.lease / 1000 });
  },
}];
