// @ts-types="../ws.d.ts"
import NodeWebSocket from "ws";
import { fromErrorData } from "../../protocol/errors/error_data.ts";
import { messageText } from "../../protocol/wire/message_text.ts";
import type { Transport } from "./transport.ts";
import { hostOf } from "../../protocol/identity/host.ts";
import { isBrowser } from "../../protocol/platform/platform.ts";

/**
 * Reaches the server at a `ws:` or `wss:` URL. Outside a browser it uses `ws`, because Deno's own
 * client leaves Nagle's algorithm on, which stalls a batch of writes for 44 ms, and a standard one
 * can't drop a dead peer. In a bundle for browsers, `ws` is an empty stub.
 */
export function webSocketTransport(url: string): Transport {
  // A URL's query string may hold a secret, so errors name only the host.
  const { host } = new URL(url);
  return {
    canReset: true,
    host: hostOf(url),
    dial(events) {
      const socket = isBrowser
        ? new WebSocket(url) as unknown as NodeWebSocket
        : new NodeWebSocket(url, { perMessageDeflate: false });
      const closed = (cause: string) =>
        events.closed(fromErrorData({
          name: "ConnectionError",
          message: `No connection to ${host}: ${cause}`,
          code: "unreachable",
          retriable: true,
        }));
      if (isBrowser) socket.onmessage = ({ data }) => events.message(String(data));
      else socket.on("message", (data) => events.message(messageText(data)));
      socket.onerror = ({ message }) => closed(message ?? "the WebSocket failed");
      socket.onclose = ({ code }) => closed(`the WebSocket closed with code ${code}`);
      return {
        send: (chunk) => socket.send(chunk),
        // A dead peer would never answer a closing handshake.
        close: () => isBrowser ? socket.close() : socket.terminate(),
      };
    },
  };
}
