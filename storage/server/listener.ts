import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
// @ts-types="../ws.d.ts"
import { type WebSocket, WebSocketServer } from "ws";
import { ConnectionError, ProtocolError } from "../../protocol/errors.ts";
import { PIECE_SIZE } from "../../protocol/framing.ts";
import { httpApi } from "./http/api.ts";
import type { MemoryServer } from "./memory_server.ts";
import type { ServerSocket } from "./outbox.ts";

export interface ListenOptions {
  readonly hostname: string;
  readonly port: number;
  /** Whether a page from this origin may connect. Programs other than browsers send no origin. */
  allowsOrigin(origin: string): boolean;
}

export interface Listener {
  readonly port: number;
  /** Resolves when every socket has closed. Close the memory server as well. */
  close(): Promise<void>;
}

/** How long a closing socket may take to deliver its last frame. */
const CLOSE_TIMEOUT = 1_000;

/**
 * Serves WebSockets with `ws`, because `Deno.upgradeWebSocket` can neither bound a message's size
 * nor drop a peer that has stopped reading.
 */
export async function listen(server: MemoryServer, options: ListenOptions): Promise<Listener> {
  const sockets = new WebSocketServer({
    noServer: true,
    clientTracking: false,
    // A piece's characters take up to three bytes each, and one byte marks it.
    maxPayload: 3 * PIECE_SIZE + 1,
    closeTimeout: CLOSE_TIMEOUT,
    verifyClient: ({ origin }, done) => {
      done(origin === undefined || options.allowsOrigin(origin), 403, "This origin is not allowed");
    },
  });
  // Without this, Node's default would cut off an upload that takes more than five minutes.
  const http = createServer(
    { requestTimeout: 0, headersTimeout: 60_000 },
    httpApi(server, options.allowsOrigin),
  );
  // An event stream has a heartbeat, so only a request that has stalled is ever this quiet.
  http.setTimeout(Math.max(120_000, 4 * server.context.settings.timing.heartbeat));
  const open = new Set<Promise<unknown>>();
  http.on("upgrade", (request, stream, head) => {
    sockets.handleUpgrade(request, stream, head, (socket) => {
      const closed: Promise<unknown> = attach(server, socket).then(() => open.delete(closed));
      open.add(closed);
    });
  });
  await new Promise<void>((resolve, reject) => {
    const { hostname, port } = options;
    http.once("error", ({ message }) => {
      reject(
        new ConnectionError(`Can't listen on ${hostname}:${port}: ${message}`, { code: "listen" }),
      );
    });
    http.listen({ host: hostname, port, backlog: 4096 }, resolve);
  });
  return {
    port: (http.address() as AddressInfo).port,
    async close() {
      const stopped = new Promise((resolve) => http.close(resolve));
      http.closeAllConnections();
      await Promise.all([stopped, ...open]);
    },
  };
}

function attach(server: MemoryServer, socket: WebSocket): Promise<void> {
  const connection = server.accept(new WsSocket(socket));
  socket.on("message", (data, isBinary) => {
    if (!isBinary) connection.receive(data.toString());
    else connection.fail(new ProtocolError("Frames must be text", { code: "malformed" }));
  });
  // `ws` has already closed the socket with the code that names the fault.
  socket.on("error", (error) => connection.fail(error));
  return new Promise((resolve) => socket.on("close", () => resolve(connection.close())));
}

class WsSocket implements ServerSocket {
  readonly #socket: WebSocket;

  constructor(socket: WebSocket) {
    this.#socket = socket;
  }

  get backlog(): number {
    return this.#socket.bufferedAmount;
  }

  send(piece: string): void {
    this.#socket.send(piece);
  }

  whenDrained(callback: () => void): void {
    // An empty frame, whose callback comes when it and all before it have been written.
    this.#socket.send("[]", () => callback());
  }

  setPaused(paused: boolean): void {
    if (paused) this.#socket.pause();
    else this.#socket.resume();
  }

  close(): void {
    this.#socket.close();
  }
}
