import type { Commit, Version } from "../../../protocol/document/commit.ts";
import type { DocumentName } from "../../../protocol/document/document_name.ts";
import { withOutcome } from "../../../protocol/errors/error_data.ts";
import type { PosternError } from "../../../protocol/errors/errors.ts";
import type { DID } from "../../../protocol/identity/did.ts";
import type { Json } from "../../../protocol/json/json.ts";
import type { MemoryServer } from "../memory_server.ts";
import { callerOf, type Exchange } from "./exchange.ts";
import { ask } from "./in_process_connection.ts";

// One read or one commit, in the space that a request names and as its bearer.

export async function read(
  server: MemoryServer,
  exchange: Exchange,
  name: DocumentName,
): Promise<{ version: Version; value?: Json }> {
  const requests = [{ type: "watch", watches: [[1, 1, name]] }] as const;
  return await ask(server, { ...callerOf(exchange), requests: [...requests] }, "watch/document");
}

export async function commit(
  server: MemoryServer,
  exchange: Exchange,
  commit: Commit,
): Promise<Version | undefined> {
  return (await applied(server, exchange, commit)).version;
}

/** As `commit`, with the whole answer. An event's has the `result` of its call. */
export async function applied(
  server: MemoryServer,
  exchange: Exchange,
  commit: Commit,
): Promise<{ version?: Version; result?: Json }> {
  const request = { type: "commit", session: 1, n: 1, settled: 0, ...commit } as const;
  return await ask(
    server,
    { ...callerOf(exchange), requests: [request] },
    "commit/applied",
  )
    .catch((error: PosternError) => {
      // A session that was held may have lost the answer to a write that landed.
      throw withOutcome(error, error.outcome ?? (error.retriable ? "unknown" : "rejected"));
    });
}

/** Makes the caller's home, if that is the space that they name. A read or a commit does so itself. */
export async function ensureHome(
  server: MemoryServer,
  caller: { principal: DID; space: DID },
): Promise<void> {
  if (caller.space === caller.principal) await ask(server, { ...caller, requests: [] }, "synced");
}
