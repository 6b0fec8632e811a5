// One read or one commit, in the space that a request names and as its bearer.
import type { Commit, Version } from "../../../protocol/document/commit.ts";
import type { DocumentName } from "../../../protocol/document/document_name.ts";
import { withOutcome } from "../../../protocol/errors/error_data.ts";
import type { PosternError } from "../../../protocol/errors/errors.ts";
import type { Json } from "../../../protocol/json/json.ts";
import type { PieceAction } from "../../../protocol/pieces/pieces.ts";
import type { MemoryServer } from "../memory_server.ts";
import { type Caller, callerOf, type Exchange } from "./exchange.ts";
import { type Answer, firstAnswer } from "./idempotency/first_answer.ts";
import { RequestKey } from "./idempotency/request_key.ts";
import { ask } from "./in_process_connection.ts";

export async function read(
  server: MemoryServer,
  exchange: Exchange,
  name: DocumentName,
): Promise<{ version: Version; value?: Json }> {
  const requests = [{ type: "watch", watches: [[1, 1, name]] }] as const;
  return await ask(server, { ...callerOf(exchange), requests: [...requests] }, "watch/document");
}

/** Makes a request's commit, or for a repeat of its `Idempotency-Key` returns the version of the first. */
export async function commit(
  server: MemoryServer,
  exchange: Exchange,
  commit: Commit,
): Promise<Version | undefined> {
  return (await commitOnce(server, exchange, { commit, made: undefined })).version;
}

/**
 * As `commit`, for a request whose answer holds something that was `made` for it, such as an id. A repeat
 * gets what was made for the first. The commit is in the space that the path names, unless `caller` says another.
 */
export async function commitOnce<Made>(
  server: MemoryServer,
  exchange: Exchange,
  { commit, made, caller = callerOf(exchange), changesAccess }: {
    commit: Commit;
    made: Made;
    caller?: Caller;
    /** See `Idempotency`. */
    changesAccess?: boolean;
  },
): Promise<Answer<Made>> {
  const key = RequestKey.of(exchange);
  try {
    const result = made === undefined ? undefined : key?.seal(made as Json);
    const idempotency = key && { ...key.in(caller.space), result, changesAccess };
    return { version: (await send(server, caller, { ...commit, idempotency })).version, made };
  } catch (error) {
    if (!key) throw error;
    // Whatever refused this request, an earlier one with its key may have been applied.
    const first = await firstAnswer<Made>(server, caller, key);
    if (first) return first;
    throw error;
  }
}

/** Has the serving runtime make a call, once for the request's `Idempotency-Key`. Returns its result. */
export async function sendCall(
  server: MemoryServer,
  exchange: Exchange,
  [piece, action]: readonly [piece: string, action: PieceAction],
): Promise<Json | undefined> {
  const key = RequestKey.of(exchange);
  // A handler's call is the same request as on a client. A new piece's is not, as its id may be made anew.
  const idempotency = key &&
    { key: key.text, request: "handler" in action ? undefined : key.request };
  const event = { calls: [[piece, { ...action, idempotency }] as const] };
  return (await send(server, callerOf(exchange), { writes: [], event })).result;
}

function send(
  server: MemoryServer,
  caller: Caller,
  commit: Commit,
): Promise<{ version?: Version; result?: Json }> {
  const request = { type: "commit", session: 1, n: 1, settled: 0, ...commit } as const;
  return ask(server, { ...caller, requests: [request] }, "commit/applied")
    .catch((error: PosternError) => {
      // A session that was held may have lost the answer to a write that landed.
      throw withOutcome(error, error.outcome ?? (error.retriable ? "unknown" : "rejected"));
    });
}

/** Makes the caller's home, if that is the space that they name. A read or a commit does so itself. */
export async function ensureHome(server: MemoryServer, caller: Caller): Promise<void> {
  if (caller.space === caller.principal) await ask(server, { ...caller, requests: [] }, "synced");
}
