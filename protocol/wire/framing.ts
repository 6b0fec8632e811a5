// A frame is a JSON array of messages. A long one travels in pieces, so that a slow link keeps
// showing signs of life, and so that a server can refuse it before it has all arrived.

/** Characters in one piece. */
export const PIECE_SIZE = 131_072;

/** Starts every piece but a frame's last. */
const MORE = "+";
/** Starts the last piece of a frame that has several. */
const LAST = "=";

export interface PieceSink {
  send(piece: string): void;
}

/** Sends messages that are already JSON as one frame. */
export function sendFrame(sink: PieceSink, messages: readonly string[]): void {
  const text = `[${messages.join(",")}]`;
  if (text.length <= PIECE_SIZE) return sink.send(text);
  let start = 0;
  while (text.length - start > PIECE_SIZE) {
    let end = start + PIECE_SIZE;
    // Half of a surrogate pair has no UTF-8 form.
    if (text.codePointAt(end - 1)! > 0xffff) end--;
    sink.send(MORE + text.slice(start, end));
    start = end;
  }
  sink.send(LAST + text.slice(start));
}

export function endsFrame(piece: string): boolean {
  return piece[0] !== MORE;
}

/** Puts frames back together. */
export class FrameReader {
  #start = "";

  /** The size that the frame would have with `piece` added. */
  sizeWith(piece: string): number {
    return this.#start.length + piece.length - (piece[0] === MORE || piece[0] === LAST ? 1 : 0);
  }

  /** The frame's text, if `piece` completes one. */
  add(piece: string): string | undefined {
    if (piece[0] === MORE) return void (this.#start += piece.slice(1));
    const text = this.#start + (piece[0] === LAST ? piece.slice(1) : piece);
    this.#start = "";
    return text;
  }
}
