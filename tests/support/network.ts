import { ConnectionError } from "../../protocol/errors/errors.ts";
import { FrameReader } from "../../protocol/wire/framing.ts";
import type { Socket, SocketEvents, Transport } from "../../storage/client/transport.ts";
import type { MemoryServer } from "../../storage/server/memory_server.ts";
import type { ManualClock } from "./manual_clock.ts";
import { Pipe } from "./pipe.ts";

// deno-lint-ignore no-explicit-any
export type Message = { type: string; [field: string]: any };

export type Acceptor = Pick<MemoryServer, "accept">;

export interface Network {
  readonly clock: ManualClock;
  readonly server: Acceptor | undefined;
  latency(): number;
}

/** One socket between a client and the server. */
export class Wire implements Socket {
  readonly up: Pipe;
  readonly down: Pipe;
  /** The server does not hear that the client has closed it, and so finishes what it was sent. */
  losesClose = false;
  readonly #link: TestLink;
  readonly #events: SocketEvents;
  readonly #readers = { up: new FrameReader(), down: new FrameReader() };
  #connection: ReturnType<MemoryServer["accept"]> | undefined;
  #cut = false;

  constructor(link: TestLink, network: Network, events: SocketEvents) {
    this.#link = link;
    this.#events = events;
    this.up = new Pipe(network.clock, () => network.latency());
    this.down = new Pipe(network.clock, () => network.latency());
    this.up.send(() => {
      if (this.#cut || link.blocked || !network.server) return this.drop();
      const { up, down } = this;
      this.#connection = network.server.accept({
        get backlog() {
          return down.backlog;
        },
        send: (piece) => this.#reply(piece),
        whenDrained: (callback) => down.send(callback),
        setPaused: (paused) => void (paused ? up.hold() : up.release()),
        close: () => down.send(() => this.#cut || this.#closed()),
      });
    });
  }

  send(piece: string): void {
    this.#link.sentCharacters += piece.length;
    const text = this.#readers.up.add(piece);
    if (text) { for (const message of parse(text)) this.#link.sent.push(message); }
    const { tamperUp } = this.#link;
    if (tamperUp && text === piece) piece = JSON.stringify(parse(text).flatMap(tamperUp));
    this.up.send(() => this.#cut || this.#connection?.receive(piece), piece.length);
  }

  close(): void {
    if (!this.losesClose) this.up.send(() => this.#connection?.close());
  }

  /** Gives the client a frame that the server did not send. */
  inject(piece: string): void {
    this.down.send(() => this.#events.message(piece));
  }

  /** Loses what is in flight, and tells both ends. */
  drop(): void {
    if (this.#cut) return;
    this.#cut = true;
    this.#connection?.close();
    this.#closed();
  }

  /** Tells only the client. What it had sent can still arrive, however late. */
  abandon(): void {
    this.up.hold();
    this.down.hold();
    this.#closed();
  }

  /** From now on nothing arrives, and neither end is told. */
  mute(): void {
    this.up.hold();
    this.down.hold();
  }

  #closed(): void {
    this.#events.closed(new ConnectionError("The wire was cut", { retriable: true }));
  }

  #reply(piece: string): void {
    if (this.#cut) return;
    const link = this.#link;
    link.receivedText += piece;
    link.onReply?.(piece);
    const text = this.#readers.down.add(piece);
    const messages = text ? parse(text) : [];
    for (const message of messages) link.received.push(message);
    if (link.tamperDown && text === piece) {
      piece = JSON.stringify(parse(text).flatMap(link.tamperDown));
    }
    this.down.send(() => {
      if (this.#cut) return;
      if (link.onArrival) messages.forEach(link.onArrival);
      this.#events.message(piece);
    }, piece.length);
  }
}

function parse(text: string): Message[] {
  try {
    return [JSON.parse(text)].flat();
  } catch {
    return [];
  }
}

/** A client's way to the server, with a record of all that passed and the means to spoil it. */
export class TestLink implements Transport {
  canReset = true;
  /** New connections are refused. */
  blocked = false;
  readonly wires: Wire[] = [];
  readonly dialTimes: number[] = [];
  sent: Message[] = [];
  sentCharacters = 0;
  /** What the server sent, whether or not it arrived. */
  received: Message[] = [];
  receivedText = "";
  tamperUp?: (message: Message) => Message | Message[];
  tamperDown?: (message: Message) => Message | Message[];
  onReply?: (piece: string) => void;
  /** Called with each of the server's messages as it reaches the client. */
  onArrival?: (message: Message) => void;
  onDial?: (wire: Wire) => void;
  readonly #network: Network;

  constructor(network: Network) {
    this.#network = network;
  }

  get wire(): Wire {
    return this.wires.at(-1)!;
  }

  dial(events: SocketEvents): Socket {
    this.dialTimes.push(this.#network.clock.elapsed);
    this.wires.push(new Wire(this, this.#network, events));
    this.onDial?.(this.wire);
    return this.wire;
  }

  count(type: string): number {
    return [...this.sent, ...this.received].filter((message) => message.type === type).length;
  }

  clearRecord(): void {
    [this.sent, this.received, this.receivedText, this.sentCharacters] = [[], [], "", 0];
  }

  /** Drops the connection and refuses new ones. */
  unplug(): Promise<void> {
    this.blocked = true;
    this.wire.drop();
    return this.#network.clock.idle();
  }

  /** Accepts connections again, and waits out the longest backoff. */
  plugIn(): Promise<void> {
    this.blocked = false;
    return this.#network.clock.advance(10_000);
  }
}
