import type { PosternError } from "../../protocol/errors/errors.ts";

export interface SocketEvents {
  message(chunk: string): void;
  /** May come before any message, and more than once. */
  closed(error: PosternError): void;
}

/** The server speaks first, so nothing is sent before a message has come. */
export interface Socket {
  send(chunk: string): void;
  close(): void;
}

/** A way to reach a server. No event fires before `dial` has returned. */
export interface Transport {
  /** Whether `dial` can be called again, to replace a connection that failed. */
  readonly canReset: boolean;
  /** What keys sign as the host that was dialed. A transport that uses no network has none. */
  readonly host?: string;
  dial(events: SocketEvents): Socket;
}
