// @ts-types="../ws.d.ts"
import NodeWebSocket from "ws";
import { fromErrorData } from "../../protocol/errors/error_data.ts";
import { messageText } from "../../protocol/wire/message_text.ts";
import type { Transport } from "./transport.ts";
import { hostOf } from "../../protocol/identity/host.ts";

/**
 * Deno's own client leaves Nagle's algorithm on, which stalls a batch of writes for 44 ms, so there
 * we use `ws`. In a bundle for browsers, `ws` is an empty stub.
 */
const inDeno = "Deno" in globalThis;

/** Reaches the server at a `ws:` or `wss:` URL. */
export function webSocketTransport(url: string): Transport {
  // A URL's query string may hold a secret, so errors name only the host.
  const { host } = new URL(url);
  return {
    canReset: true,
    host: hostOf(url),
    dial(events) {
      const socket = inDeno
        ? new NodeWebSocket(url, { perMessageDeflate: false })
        : new WebSocket(url) as unknown as NodeWebSocket;
      const closed = (cause: string) =>
        events.closed(fromErrorData({
          name: "ConnectionError",
          message: `No connection to ${host}: ${cause}`,
          code: "unreachable",
          retriable: true,
        }));
      if (inDeno) socket.on("message", (data) => events.message(messageText(data)));
      else socket.onmessage = ({ data }) => events.message(String(data));
      socket.onerror = ({ message }) => closed(message ?? "the WebSocket failed");
      socket.onclose = ({ code }) => closed(`the WebSocket closed with code ${code}`);
      return {
        send: (chunk) => socket.send(chunk),
        // A dead peer would never answer a closing handshake.
        close: () => inDeno ? socket.terminate() : socket.close(),
      };
    },
  };
}
