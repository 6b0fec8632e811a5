import { Buffer } from "node:buffer";

/** The first byte of a WebSocket frame that holds a whole text message. */
const FINAL_TEXT = 0x81;
/** As the second byte, it says that the length follows in two more. */
const LENGTH_FOLLOWS = 126;
const LONGEST = 2 ** 16 - 1;

/**
 * A server's WebSocket message (RFC 6455, section 5.2) as one Latin-1 string, which a stream writes
 * for a quarter less than the two parts that `ws` gives it. `undefined` unless `text` is short ASCII.
 */
export function shortMessage(text: string): string | undefined {
  const { length } = text;
  if (length > LONGEST || Buffer.byteLength(text) !== length) return undefined;
  const header = length < LENGTH_FOLLOWS
    ? String.fromCharCode(FINAL_TEXT, length)
    : String.fromCharCode(FINAL_TEXT, LENGTH_FOLLOWS, length >> 8, length & 0xff);
  return header + text;
}
