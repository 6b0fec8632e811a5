import { Backoff } from "../../protocol/async/backoff.ts";
import type { Timer } from "../../protocol/async/clock.ts";
import { DEFAULT_HEARTBEAT, Heartbeat } from "../../protocol/async/heartbeat.ts";
import { messageOf } from "../../protocol/errors/errors.ts";
import {
  KIND,
  readRouterMessage,
  routerMessage,
  type RouterMessageKind,
} from "../../protocol/wire/router_connection.ts";
import type { Socket, Transport } from "../client/transport.ts";
import type { Announcement } from "../endpoint/announcement.ts";
import { Handshake, type HandshakeOptions, NOT_A_SERVER } from "./handshake.ts";

/** Takes what a server sends on one channel. */
export interface ChannelEvents {
  heard(kind: string, content: string): void;
  /** It was closed, or its router connection was lost. */
  closed(): void;
}

interface RouterConnectionOptions extends HandshakeOptions {
  readonly transport: Transport;
  /** It has a new `announcement`, or has none any more for the given cause. */
  changed(cause?: string): void;
}

type State =
  | {
    readonly state: "linked";
    readonly socket: Socket;
    readonly handshake: Handshake;
    heartbeat: Heartbeat;
  }
  | { readonly state: "waiting"; readonly redial: Timer }
  | { readonly state: "closed" };

function parseAnnouncement(text: string): Announcement | undefined {
  try {
    const news = JSON.parse(text) as Announcement;
    return news.claims && news.peers && news.settings.timing.ownership > 0 ? news : undefined;
  } catch {
    return undefined;
  }
}

/** A router's link to one server. It redials until it is closed. */
export class RouterConnection {
  readonly url: string;
  /** What the server last said, while it is reachable. */
  announcement: Announcement | undefined;
  readonly #options: RouterConnectionOptions;
  readonly #backoff: Backoff;
  readonly #channels = new Map<number, ChannelEvents>();
  #state: State = { state: "closed" };
  #lastChannel = 0;

  constructor(url: string, options: RouterConnectionOptions) {
    this.url = url;
    this.#options = options;
    this.#backoff = new Backoff(options.clock, { initial: 50, max: 1_000 });
    this.#dial();
  }

  open(events: ChannelEvents): number {
    this.#channels.set(++this.#lastChannel, events);
    this.send(KIND.open, this.#lastChannel);
    return this.#lastChannel;
  }

  send(kind: RouterMessageKind, channel: number, content?: string): void {
    if (kind === KIND.close) this.#channels.delete(channel);
    if (this.#state.state === "linked") {
      this.#state.socket.send(routerMessage(kind, channel, content));
    }
  }

  /** Ends every channel, and dials again. */
  reset(cause: string): void {
    if (this.#state.state !== "linked") return;
    this.#enter({ state: "waiting", redial: this.#backoff.schedule(() => this.#dial()) });
    this.#options.changed(cause);
  }

  close(): void {
    this.#enter({ state: "closed" });
  }

  #dial(): void {
    const linked: State & { state: "linked" } = this.#state = {
      state: "linked",
      socket: this.#options.transport.dial({
        message: (text) => this.#state === linked && this.#hear(linked, text),
        closed: (error) => this.#state === linked && this.reset(error.message),
      }),
      handshake: new Handshake(this.#options),
      heartbeat: this.#heartbeat(DEFAULT_HEARTBEAT),
    };
  }

  #heartbeat(interval: number): Heartbeat {
    return new Heartbeat(this.#options.clock, {
      interval,
      beat: () => this.announcement && this.send(KIND.ping, 0),
      dead: () => this.reset("the server is silent"),
    });
  }

  #hear(linked: State & { state: "linked" }, text: string): void {
    const [kind, id, content] = readRouterMessage(text);
    if (!linked.handshake.audience) return this.#shakeHands(linked, kind, content);
    linked.heartbeat.heard();
    if (id > 0) {
      const channel = this.#channels.get(id);
      if (kind !== KIND.close) return channel?.heard(kind, content);
      this.#channels.delete(id);
      return channel?.closed();
    }
    if (kind === KIND.refuse) return this.reset(content);
    if (kind === KIND.announce) {
      const news = parseAnnouncement(content);
      if (news?.audience !== linked.handshake.audience) return this.reset(NOT_A_SERVER);
      if (!this.announcement) {
        linked.heartbeat.stop();
        linked.heartbeat = this.#heartbeat(news.settings.timing.ownership / 3);
      }
      this.announcement = news;
      this.#options.changed();
      // Unless the router has just turned it away, which it would do again at once.
      if (this.#state === linked) this.#backoff.reset();
      return;
    }
    if (kind !== KIND.ping) this.reset(NOT_A_SERVER);
  }

  #shakeHands(linked: State & { state: "linked" }, kind: string, content: string): void {
    const { handshake } = linked;
    if (kind === KIND.hello) {
      handshake.introduce(content, this.#options.transport.host).then(
        (introduction) =>
          this.#state === linked && this.send(KIND.hello, 0, JSON.stringify(introduction)),
        (error) => this.#state === linked && this.reset(messageOf(error)),
      );
    } else if (kind === KIND.proof) {
      const fault = handshake.check(content);
      if (fault) this.reset(fault);
    } else if (kind !== KIND.ping) this.reset(kind === KIND.refuse ? content : NOT_A_SERVER);
  }

  #enter(state: State): void {
    const was = this.#state;
    this.#state = state;
    this.announcement = undefined;
    if (was.state === "waiting") was.redial.cancel();
    if (was.state !== "linked") return;
    was.heartbeat.stop();
    was.socket.close();
    const channels = [...this.#channels.values()];
    this.#channels.clear();
    for (const channel of channels) channel.closed();
  }
}
