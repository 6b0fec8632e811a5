import { withOutcome } from "../../../protocol/errors/error_data.ts";
import type { PosternError } from "../../../protocol/errors/errors.ts";
import type { MemoryServer } from "../memory_server.ts";
import type { Caller, Exchange } from "./exchange.ts";
import { commitOnce } from "./one_shot.ts";
import { firstAnswer } from "./idempotency/first_answer.ts";
import { requireOwn } from "./idempotency/redirection.ts";
import { RequestKey } from "./idempotency/request_key.ts";

interface Act<Result> {
  /** Whose key it is, and the space that keeps it. */
  readonly caller: Caller;
  act(): Promise<Result>;
  /** See `Idempotency`. */
  readonly changesAccess?: boolean;
  /** Throws if a repeat differs from the first request in a way that its digest does not show. */
  checkRepeat?(first: Result): Promise<void>;
}

/**
 * Honours the key of a write that is not a client's commit, such as an upload. The key is recorded after the
 * act, which must therefore be harmless to do twice while its first request is unanswered.
 */
export async function actOnce<Result>(
  server: MemoryServer,
  exchange: Exchange,
  { caller, act, changesAccess, checkRepeat }: Act<Result>,
): Promise<Result> {
  const key = RequestKey.of(exchange);
  if (!key) return await act();
  requireOwn(server, exchange, { space: caller.space });
  const first = await firstAnswer<Result>(server, caller, key);
  if (first) return await checkRepeat?.(first.made), first.made;
  const made = await act();
  const commit = { writes: [] };
  const recorded = await commitOnce(server, exchange, { commit, made, caller, changesAccess })
    .catch((error: PosternError) => {
      throw withOutcome(error, "unknown");
    });
  return recorded.made;
}
