import { firstList } from "../../../protocol/access/access_list.ts";
import { createMessage } from "../../../protocol/access/genesis.ts";
import { fromErrorData } from "../../../protocol/errors/error_data.ts";
import { parseDID } from "../../../protocol/identity/did.ts";
import { Identity } from "../../../protocol/identity/identity.ts";
import { SLOTS } from "../../../protocol/identity/slots.ts";
import { checkOptions } from "../../../protocol/input/options.ts";
import { memberOf } from "../../../protocol/json/json.ts";
import { NOT_OWNER } from "../../endpoint/refusals.ts";
import type { MemoryServer } from "../memory_server.ts";
import { jsonOf, largeBody, type Routes } from "./exchange.ts";
import { ask } from "./in_process_connection.ts";
import { commit, ensureHome } from "./one_shot.ts";
import { NO_PARAMETERS } from "./parameters.ts";

/** Adds the routes that create and delete a space. */
export function addSpaceRoutes(routes: Routes, server: MemoryServer): void {
  routes.post("/api/spaces", NO_PARAMETERS, async (exchange) => {
    const { principal } = exchange.get("bearer");
    const body = await jsonOf(exchange, largeBody(server.context.settings.limits));
    checkOptions(body, ["grants", "parent"], "a new space");
    const given = memberOf(body, "parent");
    const parent = given === undefined ? undefined : parseDID(given, "parent");
    const list = firstList(principal, memberOf(body, "grants"), parent);
    if (parent) await ensureHome(server, { principal, space: parent });
    // A child is in its root's slot, whatever its key.
    const key = await (parent ? Identity.generate() : keyOfOwnSpace(server));
    const request = await createMessage(key, principal, list);
    await ask(server, { principal, requests: [request] }, "space/created");
    return exchange.json({ space: request.space }, 201);
  });

  routes.delete(
    "/api/spaces/:space",
    NO_PARAMETERS,
    (exchange) =>
      commit(server, exchange, { writes: [], erase: true }).then(() => exchange.body(null, 204)),
  );
}

/** Where servers share the spaces, a new root must be among this server's. */
async function keyOfOwnSpace({ context: { ownership } }: MemoryServer): Promise<Identity> {
  for (let tries = 0; tries < 8 * SLOTS; tries++) {
    const key = await Identity.generate();
    if (ownership.owns(key.did)) return key;
  }
  throw fromErrorData(NOT_OWNER);
}
