import type { Version } from "../../../../protocol/document/commit.ts";
import type { FirstAnswer } from "../../../../protocol/document/idempotency.ts";
import { withOutcome } from "../../../../protocol/errors/error_data.ts";
import {
  AuthorizationError,
  type PosternError,
  ValidationError,
} from "../../../../protocol/errors/errors.ts";
import { serverCall } from "../../../../protocol/wire/server_calls.ts";
import type { MemoryServer } from "../../memory_server.ts";
import type { Caller } from "../exchange.ts";
import type { RequestKey } from "./request_key.ts";

/** What a route needs to answer a write. */
export interface Answer<Made> {
  readonly version: Version | undefined;
  readonly made: Made;
}

/**
 * The answer that is on record for a key, if the caller has the access to learn it. Throws if the key was
 * used for another request.
 */
export async function firstAnswer<Made>(
  server: MemoryServer,
  caller: Caller,
  key: RequestKey,
): Promise<Answer<Made> | undefined> {
  const call = serverCall("firstAnswer", key.in(caller.space));
  const first = await server.parts.calls.answer(call, caller).catch((error: PosternError) => {
    if (error instanceof AuthorizationError) return undefined;
    throw withOutcome(error, error instanceof ValidationError ? "rejected" : "unknown");
  }) as FirstAnswer | undefined;
  if (!first) return undefined;
  const made = first.result === undefined ? undefined : key.unseal(first.result as string);
  return { version: first.version, made: made as Made };
}
