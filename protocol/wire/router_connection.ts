import type { DID } from "../identity/did.ts";

// A router connection is one socket between a router and a server, with a
// numbered channel for each client. A message is a letter for its kind, the channel's number, a
// space, and its content.

export const ROUTER_PATH = "/router";

/**
 * The kinds of message. Each goes both ways unless its comment says otherwise. Messages about the
 * router connection itself use channel 0.
 */
export const KIND = {
  /** The server's challenge, and then the router's `Introduction`. */
  hello: "h",
  /** From the server: its `ServerProof`. The router trusts nothing that comes before it. */
  proof: "k",
  /** From the server: its `Announcement`, at first and after each change. */
  announce: "m",
  /** From the server: why it refuses this router. */
  refuse: "x",
  ping: "p",
  /** From the router: opens a channel for a client. */
  open: "o",
  /** One chunk of a frame, to or from the channel's client. */
  chunk: "d",
  close: "c",
  /** From the server: the answer to the channel's oldest `sync`. */
  synced: "s",
  /** The server asks, and the router answers once the client has received all earlier messages. */
  drained: "q",
  /** From the server: "1" to stop reading from the client, and "" to go on. */
  pause: "w",
} as const;

export type RouterMessageKind = typeof KIND[keyof typeof KIND];

export interface Introduction {
  readonly router: DID;
  readonly signature: string;
  /** The server's host that the router dialed and signed. */
  readonly host: string;
  /** The hosts at which clients reach the router, for which the server then issues HTTP tokens. */
  readonly hosts: readonly string[];
  /** Whether other machines can reach the router. */
  readonly exposed: boolean;
  /** What the server must sign in turn. */
  readonly challenge: string;
}

export interface ServerProof {
  /** The key that all servers on one store share. */
  readonly key: DID;
  readonly signature: string;
}

export function routerMessage(kind: RouterMessageKind, channel: number, content = ""): string {
  return `${kind}${channel} ${content}`;
}

export function readRouterMessage(text: string): [kind: string, channel: number, content: string] {
  const end = text.indexOf(" ");
  return [text[0], Number(text.slice(1, end)), text.slice(end + 1)];
}
