// The first step of reading a frame, in either direction.
import { messageOf, ProtocolError } from "../errors/errors.ts";

/** The messages in a frame's text, which are still to be checked. */
export function messagesIn(text: string): unknown[] {
  let frame: unknown;
  try {
    frame = JSON.parse(text);
  } catch (error) {
    throw notJson(error);
  }
  if (!Array.isArray(frame)) throw malformed("it is not an array of messages");
  return frame;
}

export function notJson(error: unknown): ProtocolError {
  return malformed(`it is not JSON (${messageOf(error).slice(0, 100)})`);
}

export function malformed(problem: string): ProtocolError {
  return new ProtocolError(`Can't read a frame: ${problem}`, { code: "malformed" });
}
