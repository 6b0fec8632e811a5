import type { ClientMessage } from "../../protocol/wire/client_messages.ts";
import { Fifo } from "../../protocol/util/fifo.ts";
import { endsFrame, sendFrame } from "../../protocol/wire/framing.ts";
import type { ServerMessage } from "../../protocol/wire/server_messages.ts";
import { KIND } from "../../protocol/wire/router_connection.ts";
import type { RoutedClient } from "./routed_client.ts";
import type { ChannelEvents, RouterConnection } from "./router_connection.ts";

/** One client's connection to one server, over that server's router connection. */
export class Upstream implements ChannelEvents {
  readonly connection: RouterConnection;
  paused = false;
  /** The requests that it may not have answered, with what to tell the client if it never does. */
  readonly unanswered = new Set<ServerMessage>();
  readonly #client: RoutedClient;
  readonly #channel: number;
  readonly #syncs = new Fifo<() => void>();
  #batch: string[] = [];
  /** Those of `unanswered` that are in the batch. */
  #asked: ServerMessage[] = [];
  /** The pieces of a frame so far. They go to the client together, so that no other frame cuts in. */
  #pieces: string[] = [];

  constructor(connection: RouterConnection, client: RoutedClient) {
    this.connection = connection;
    this.#client = client;
    this.#channel = connection.open(this);
  }

  add(message: ClientMessage): void {
    this.#batch.push(JSON.stringify(message));
  }

  /** Adds a request that has no session, with what to tell the client if it is never answered. */
  ask(message: ClientMessage, failure: ServerMessage): void {
    this.add(message);
    this.unanswered.add(failure);
    this.#asked.push(failure);
  }

  /** Calls back when the server has answered all so far, or is gone. */
  sync(answered: () => void): void {
    this.#syncs.push(answered);
    this.add({ type: "sync" });
  }

  flush(): void {
    if (this.#batch.length === 0) return;
    sendFrame(
      { send: (piece) => this.connection.send(KIND.chunk, this.#channel, piece) },
      this.#batch,
    );
    this.#batch = [];
    this.#client.frames.toServers++;
    if (this.#asked.length === 0) return;
    // In a frame of its own, since the client's may have been as large as the server allows.
    const asked = this.#asked.splice(0);
    this.sync(() => asked.forEach((failure) => this.unanswered.delete(failure)));
    this.flush();
  }

  heard(kind: string, content: string): void {
    const { socket, outbox } = this.#client;
    switch (kind) {
      case KIND.chunk:
        this.#pieces.push(content);
        if (!endsFrame(content)) return;
        this.#client.frames.toClients++;
        outbox.flush();
        for (const piece of this.#pieces.splice(0)) socket.send(piece);
        return;
      case KIND.synced:
        return this.#syncs.shift()?.();
      case KIND.drained:
        return socket.whenDrained(() =>
          this.connection.announcement && this.connection.send(KIND.drained, this.#channel)
        );
      case KIND.pause:
        this.paused = content !== "";
        return this.#client.pauseChanged();
    }
  }

  closed(): void {
    // The refusals come first: a `sync` that is answered without one says that an open was admitted.
    this.#client.upstreamLost(this);
    while (this.#syncs.size > 0) this.#syncs.shift()!();
  }

  close(): void {
    this.connection.send(KIND.close, this.#channel);
    while (this.#syncs.size > 0) this.#syncs.shift()!();
  }
}
