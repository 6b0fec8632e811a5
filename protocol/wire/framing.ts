// A frame is a JSON array of messages. A long frame travels in chunks, so that a slow connection
// keeps showing signs of life, and so that a server can refuse the frame before all of it has
// arrived.

/** Characters in one chunk. */
export const CHUNK_SIZE = 131_072;

/** Starts every chunk but a frame's last. */
const MORE = "+";
/** Starts the last chunk of a frame that has several. */
const LAST = "=";

export interface ChunkSink {
  send(chunk: string): void;
}

/** Sends messages that are already JSON as one frame. */
export function sendFrame(sink: ChunkSink, messages: readonly string[]): void {
  const text = `[${messages.join(",")}]`;
  if (text.length <= CHUNK_SIZE) return sink.send(text);
  let start = 0;
  while (text.length - start > CHUNK_SIZE) {
    let end = start + CHUNK_SIZE;
    // Half of a surrogate pair has no UTF-8 form.
    if (text.codePointAt(end - 1)! > 0xffff) end--;
    sink.send(MORE + text.slice(start, end));
    start = end;
  }
  sink.send(LAST + text.slice(start));
}

export function endsFrame(chunk: string): boolean {
  return chunk[0] !== MORE;
}

/** Puts frames back together. */
export class FrameReader {
  #start = "";

  /** The size that the frame would have with `chunk` added. */
  sizeWith(chunk: string): number {
    return this.#start.length + chunk.length - (chunk[0] === MORE || chunk[0] === LAST ? 1 : 0);
  }

  /** The frame's text, if `chunk` completes one. */
  add(chunk: string): string | undefined {
    if (chunk[0] === MORE) return void (this.#start += chunk.slice(1));
    const text = this.#start + (chunk[0] === LAST ? chunk.slice(1) : chunk);
    this.#start = "";
    return text;
  }
}
