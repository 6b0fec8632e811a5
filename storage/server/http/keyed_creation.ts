import type { AccessList } from "../../../protocol/access/access_list.ts";
import { createMessage } from "../../../protocol/access/genesis.ts";
import { parentOfList } from "../../../protocol/access/grantees.ts";
import { parseDID } from "../../../protocol/identity/did.ts";
import { Identity } from "../../../protocol/identity/identity.ts";
import type { CreateMessage } from "../../../protocol/wire/client_messages.ts";
import { NEXT_SPACE, type NextSpace, parseNextSpace } from "../../endpoint/next_space.ts";
import type { MemoryServer } from "../memory_server.ts";
import { actorIn, type Exchange } from "./exchange.ts";
import { commitOnce } from "./one_shot.ts";
import { requireOwn } from "./idempotency/redirection.ts";

/**
 * The creation that a request with an idempotency key stands for. The key is recorded first, with the new
 * space's DID, in the parent or else in the caller's home. To create that space again then does nothing.
 */
export async function keyedCreation(
  server: MemoryServer,
  exchange: Exchange,
  list: AccessList,
): Promise<CreateMessage> {
  const { principal } = actorIn(exchange);
  const sentOn = parseNextSpace(exchange.req.header(NEXT_SPACE) ?? "");
  const { space, signature } = sentOn.signature ? sentOn : await record(server, exchange, list);
  const made = { space: parseDID(space, "space"), signature };
  requireOwn(server, exchange, made);
  return { type: "space.create", principal, list, ...made };
}

async function record(
  server: MemoryServer,
  exchange: Exchange,
  list: AccessList,
): Promise<NextSpace> {
  const actor = actorIn(exchange);
  const caller = { ...actor, space: parentOfList(list) ?? actor.principal };
  requireOwn(server, exchange, { space: caller.space });
  const { space, signature } = await createMessage(
    await Identity.generate(),
    actor.principal,
    list,
  );
  const made = { space, signature };
  const keyOnly = { commit: { writes: [] }, made, caller, changesAccess: true };
  return (await commitOnce(server, exchange, keyOnly)).made;
}
