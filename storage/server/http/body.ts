import type { IncomingMessage } from "node:http";
import type { Clock } from "../../../protocol/async/clock.ts";
import { ConnectionError } from "../../../protocol/errors/errors.ts";

/** How long a client may go on sending a body after it has been answered. */
const LINGER = 30_000;

/** A request's body, read no faster than it is used. Stopping early leaves the connection open. */
export async function* bodyOf(request: IncomingMessage): AsyncIterable<Uint8Array<ArrayBuffer>> {
  try {
    yield* request.iterator({ destroyOnReturn: false });
  } catch {
    throw new ConnectionError("The request's body was cut short");
  }
}

/** Throws away what is left of an answered request: many clients read only once they have sent all. */
export function discardRest(request: IncomingMessage, clock: Clock): void {
  const { socket } = request.resume();
  if (request.complete || socket.destroyed) return;
  const timer = clock.after(LINGER, () => socket.destroy());
  const stop = () => {
    timer.cancel();
    socket.off("close", stop);
  };
  request.once("end", stop);
  socket.once("close", stop);
}
