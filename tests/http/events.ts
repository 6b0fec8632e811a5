import { assertEquals } from "@std/assert";
import { createParser } from "eventsource-parser";

export interface ServerEvent {
  readonly type?: string;
  readonly id?: string;
  readonly data: unknown;
}

/** Reads a response of server-sent events. */
export async function eventsOf(pending: Promise<Response>) {
  const response = await pending;
  assertEquals([response.status, response.headers.get("content-type")], [200, "text/event-stream"]);
  const reader = response.body!.getReader();
  const decoder = new TextDecoder();
  const queue: ServerEvent[] = [];
  const parser = createParser({
    onEvent: ({ event, id, data }) => queue.push({ type: event, id, data: JSON.parse(data) }),
  });

  /** The next event, or `undefined` once the server has ended the stream. */
  async function next(): Promise<ServerEvent | undefined> {
    while (queue.length === 0) {
      const { done, value } = await reader.read();
      if (done) break;
      parser.feed(decoder.decode(value, { stream: true }));
    }
    return queue.shift();
  }

  return {
    next,
    /** The type and data of the next `count` events, or of all until the end. */
    async take(count = Infinity): Promise<unknown[][]> {
      const taken = [];
      for (let event; taken.length < count && (event = await next());) {
        taken.push([event.type, event.data]);
      }
      return taken;
    },
    close: () => reader.cancel(),
    [Symbol.asyncDispose]: () => reader.cancel(),
  };
}
