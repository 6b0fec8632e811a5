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
  const text = `[${messages.length === 1 ? messages[0] : messages.join(",")}]`;
  if (text.length <= CHUNK_SIZE) return sink.send(text);
  for (const chunk of chunksOf([text])) sink.send(chunk);
}

/** The chunks of the frame that `parts` add up to. It never joins them, which would copy them all. */
export function* chunksOf(parts: readonly string[]): Generator<string, void, void> {
  let [chunk, isFirst] = ["", true];
  for (const part of parts) {
    let start = 0;
    while (chunk.length + part.length - start > CHUNK_SIZE) {
      let end = start + CHUNK_SIZE - chunk.length;
      // Half of a surrogate pair has no UTF-8 form.
      if (part.codePointAt(end - 1)! > 0xffff) end--;
      yield MORE + chunk + part.slice(start, end);
      [chunk, isFirst, start] = ["", false, end];
    }
    chunk += part.slice(start);
  }
  yield isFirst ? chunk : LAST + chunk;
}

/** Two chunks as one frame, if each is a whole frame that is not empty, and together they fit `max`. */
export function joinFrames(first: string, second: string, max: number): string | undefined {
  const fits = first.length + second.length <= max && first.startsWith("[{") &&
    second.startsWith("[{");
  return fits ? `${first.slice(0, -1)},${second.slice(1)}` : undefined;
}

/** The text that a chunk adds to its frame. */
export function contentOf(chunk: string): string {
  return chunk[0] === MORE || chunk[0] === LAST ? chunk.slice(1) : chunk;
}

export function endsFrame(chunk: string): boolean {
  return chunk[0] !== MORE;
}

/** Puts frames back together. */
export class FrameReader {
  #start = "";

  /** The frame's text, if `chunk` completes one. */
  add(chunk: string): string | undefined {
    if (!endsFrame(chunk)) return void (this.#start += contentOf(chunk));
    const text = this.#start + contentOf(chunk);
    this.#start = "";
    return text;
  }
}
