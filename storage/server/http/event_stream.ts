import type { Timer } from "../../../protocol/async/clock.ts";
import type { Context } from "../rounds/context.ts";
import { type Exchange, whenClosed } from "./exchange.ts";
import type { Api } from "./route.ts";

const encoder = new TextEncoder();

/** `data` is JSON, and so has no line break that could start another field. */
export interface ServerEvent {
  readonly type: string;
  readonly id?: string | number;
  readonly data: string;
}

/** A new `EventSource` can't set the header, so a URL parameter can stand in for it. */
export function lastEventId({ req }: Exchange): string | undefined {
  return req.header("last-event-id") ?? req.query("lastEventId");
}

/** Starts a stream, which counts as one of its principal's transfers until it ends. */
export function openStream(exchange: Exchange, { server, transfers }: Api): EventStream {
  const end = transfers.begin(exchange.get("bearer").principal);
  const stream = new EventStream(exchange, server.context);
  stream.onEnd(end);
  return stream;
}

/** The body of one response of server-sent events. It lasts no longer than its token. */
export class EventStream {
  readonly response: Response;
  readonly #cleanups: (() => void)[] = [];
  #controller!: ReadableStreamDefaultController<Uint8Array>;
  #beat: Timer;
  #ended = false;
  /** Whether the socket has asked for more since the last write. */
  #isWanted = false;
  #taken: PromiseWithResolvers<void> | undefined;

  constructor(exchange: Exchange, { clock, settings }: Context) {
    const body = new ReadableStream<Uint8Array>({
      start: (controller) => void (this.#controller = controller),
      pull: () => {
        this.#isWanted = true;
        this.#taken?.resolve();
        this.#taken = undefined;
      },
      cancel: () => this.#finish(),
    }, new ByteLengthQueuingStrategy({ highWaterMark: 0 }));
    // The second header keeps nginx from holding events back.
    this.response = new Response(body, {
      headers: { "content-type": "text/event-stream", "x-accel-buffering": "no" },
    });
    const { outgoing } = exchange.env;
    const beat = (): Timer =>
      clock.after(settings.timing.heartbeat, () => {
        if (this.backlog > settings.limits.backlogBytes) return void outgoing.destroy();
        if (clock.now() >= exchange.get("bearer").expiresAt) return this.end();
        this.#beat = beat();
        this.#write(":\n\n");
      });
    this.#beat = beat();
    this.#write("retry: 1000\n\n");
    whenClosed(exchange, () => this.#finish());
  }

  get hasEnded(): boolean {
    return this.#ended;
  }

  /** Bytes that the client has not taken yet. */
  get backlog(): number {
    return -(this.#controller.desiredSize ?? 0);
  }

  send(event: ServerEvent): void {
    this.sendAll([event]);
  }

  sendAll(events: readonly ServerEvent[]): void {
    let text = "";
    for (const { type, id, data } of events) {
      text += `event: ${type}\n${id === undefined ? "" : `id: ${id}\n`}data: ${data}\n\n`;
    }
    if (text) this.#write(text);
  }

  /** Resolves when the socket has taken all that was sent and wants more, or the stream has ended. */
  whenTaken(): Promise<void> {
    if (this.#isWanted || this.#ended) return Promise.resolve();
    return (this.#taken ??= Promise.withResolvers()).promise;
  }

  onEnd(cleanup: () => void): void {
    if (this.#ended) cleanup();
    else this.#cleanups.push(cleanup);
  }

  end(): void {
    if (!this.#ended) this.#controller.close();
    this.#finish();
  }

  #write(text: string): void {
    this.#isWanted = false;
    if (!this.#ended) this.#controller.enqueue(encoder.encode(text));
  }

  #finish(): void {
    this.#ended = true;
    this.#beat.cancel();
    this.#taken?.resolve();
    for (const cleanup of this.#cleanups.splice(0)) cleanup();
  }
}
