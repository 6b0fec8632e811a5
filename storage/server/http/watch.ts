import type { Version } from "../../../protocol/document/commit.ts";
import type { DocumentName } from "../../../protocol/document/document_name.ts";
import { fromErrorData } from "../../../protocol/errors/error_data.ts";
import type { PosternError } from "../../../protocol/errors/errors.ts";
import { Draft } from "../../../protocol/json/draft.ts";
import type { Patch } from "../../../protocol/json/patch.ts";
import type { MemoryServer } from "../memory_server.ts";
import { callerOf, type Exchange } from "./exchange.ts";
import { InProcessConnection } from "./in_process_connection.ts";

export interface Watcher {
  /** Hears each state. `patch` led to it from the one before, unless it came whole. */
  changed(draft: Draft, how: { version: Version; patch?: Patch }): void;
  /** The server will not show the document, or no longer. */
  refused(error: PosternError): void;
  /** The connection is over. */
  ended(error: PosternError): void;
  /** Bytes that the HTTP client has not taken yet. */
  backlog?(): number;
  /** Calls back once it has taken them. */
  whenDrained?(callback: () => void): void;
}

/** Watches a document of the space that a request names, as its bearer. Returns what stops that. */
export function watch(
  server: MemoryServer,
  exchange: Exchange,
  name: DocumentName,
  watcher: Watcher,
): () => void {
  const request = { type: "watch", watches: [[1, 1, name]] } as const;
  let draft = new Draft(undefined);
  const connection = new InProcessConnection(
    server,
    { ...callerOf(exchange), requests: [request] },
    {
      backlog: watcher.backlog,
      whenDrained: watcher.whenDrained,
      message(message) {
        if (message.type === "watch/refused") watcher.refused(fromErrorData(message.error));
        else if (message.type === "watch/document") {
          watcher.changed(draft = new Draft(message.value), { version: message.version });
        } else if (message.type === "watch/change") {
          draft.apply(message.patch);
          watcher.changed(draft, message);
        }
      },
      ended: watcher.ended,
    },
  );
  return () => queueMicrotask(() => connection.close());
}

/** Answers a request from the first state of a document for which `answerOf` has an answer. */
export async function firstAnswer(
  server: MemoryServer,
  exchange: Exchange,
  name: DocumentName,
  answerOf: (document: Draft) => object | undefined,
): Promise<Response> {
  const { promise, resolve, reject } = Promise.withResolvers<Response>();
  const stop = watch(server, exchange, name, {
    changed(document) {
      const answer = answerOf(document);
      if (answer) resolve(Response.json(answer));
    },
    refused: reject,
    ended: reject,
  });
  return await promise.finally(stop);
}
