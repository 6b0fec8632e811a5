import type { ClientMessage } from "../../../protocol/wire/client_messages.ts";
import type { DID } from "../../../protocol/identity/did.ts";
import {
  accessDenied,
  type ErrorData,
  fromErrorData,
} from "../../../protocol/errors/error_data.ts";
import { isDenial, type PosternError } from "../../../protocol/errors/errors.ts";
import { FrameReader } from "../../../protocol/wire/framing.ts";
import type { ServerMessage } from "../../../protocol/wire/server_messages.ts";
import type { MemoryServer } from "../memory_server.ts";
import type { Receiver } from "../../endpoint/outbox.ts";
import { STORE_UNAVAILABLE } from "../rounds/store_failure.ts";

interface ConnectionHooks {
  message(message: ServerMessage): void;
  /** The connection is over, and nothing more will come. */
  ended(error: PosternError): void;
  /** Bytes that the HTTP client has not taken yet. */
  backlog?(): number;
  /** Calls back once it has taken them. */
  whenDrained?(callback: () => void): void;
}

/**
 * An HTTP request's own connection to the server, inside the process. It speaks the socket's
 * protocol, so it gets the same admission, limits and order.
 */
export class InProcessConnection {
  readonly #connection: Receiver;
  #isOver = false;

  /** Opens `space` as session 1, unless it is `undefined`, and then sends `requests` and a `sync`. */
  constructor(
    server: MemoryServer,
    { principal, via, space, requests }: {
      principal: DID;
      via?: DID;
      space?: DID;
      requests: ClientMessage[];
    },
    hooks: ConnectionHooks,
  ) {
    const reader = new FrameReader();
    const end = (data: ErrorData) => {
      if (this.#isOver) return;
      this.#isOver = true;
      const error = fromErrorData(data);
      hooks.ended(space && isDenial(error) ? accessDenied(space) : error);
      queueMicrotask(() => this.close());
    };
    const hear = (message: ServerMessage) => {
      // The end of a further session, which the caller has opened with `send`, is theirs to deal with.
      const isFirst = "session" in message && message.session === 1;
      if ((isFirst && message.type === "session/refused") || message.type === "connection/failed") {
        end(message.error);
      } else if (isFirst && message.type === "session/revoked") {
        end({ name: "AuthorizationError", message: "" });
      } else if (!this.#isOver) hooks.message(message);
    };
    this.#connection = server.accept({
      get backlog() {
        return hooks.backlog?.() ?? 0;
      },
      send: (chunk) => (JSON.parse(reader.add(chunk) ?? "[]") as ServerMessage[]).forEach(hear),
      whenDrained: hooks.whenDrained ?? queueMicrotask,
      setPaused() {},
      close: () => end(STORE_UNAVAILABLE),
    }, { kind: "in-process", principal, via });
    const opening: ClientMessage[] = [];
    if (space === principal) {
      opening.push({ type: "space.create", principal, space, list: { [principal]: "OWNER" } });
    }
    if (space) {
      opening.push({
        type: "session.open",
        principal,
        id: crypto.randomUUID(),
        attempt: 0,
        sessions: [[1, space]],
      });
    }
    this.#connection.receive(JSON.stringify([...opening, ...requests, { type: "sync" }]));
  }

  send(requests: readonly ClientMessage[]): void {
    if (!this.#isOver) this.#connection.receive(JSON.stringify(requests));
  }

  /** No hook is called from then on. */
  close(): void {
    this.#isOver = true;
    this.#connection.close();
  }
}

/** Makes a connection that ends at the answer of the given type, or at a failure. */
export function ask<Type extends ServerMessage["type"]>(
  server: MemoryServer,
  what: ConstructorParameters<typeof InProcessConnection>[1],
  type: Type,
): Promise<Extract<ServerMessage, { type: Type }>> {
  return new Promise((resolve, reject) => {
    const connection: InProcessConnection = new InProcessConnection(server, what, {
      message(message) {
        // If a home space could not be made, its open says so.
        const error = "error" in message && !(what.space && message.type === "space/created") &&
          message.error;
        if (!error && message.type !== type) return;
        if (error) reject(fromErrorData(error));
        else resolve(message as never);
        queueMicrotask(() => connection.close());
      },
      ended: reject,
    });
  });
}
