import type { ConnectionError } from "../../protocol/errors.ts";

export interface SocketEvents {
  open(): void;
  message(piece: string): void;
  /** May come without `open`, and more than once. */
  closed(error: ConnectionError): void;
}

export interface Socket {
  send(piece: string): void;
  close(): void;
}

/** A way to reach a server. No event fires before `dial` has returned. */
export interface Transport {
  /** Whether `dial` can be called again, to replace a connection that failed. */
  readonly canReset: boolean;
  dial(events: SocketEvents): Socket;
}
