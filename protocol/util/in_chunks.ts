/**
 * Regroups a stream into chunks of `size` bytes, of which the last may be shorter. Each chunk
 * overwrites the buffer of the chunk before.
 */
export async function* inChunks(
  stream: AsyncIterable<Uint8Array>,
  size: number,
): AsyncIterable<Uint8Array> {
  const buffer = new Uint8Array(size);
  let filled = 0;
  for await (let part of stream) {
    while (part.length > 0) {
      const taken = Math.min(part.length, size - filled);
      buffer.set(part.subarray(0, taken), filled);
      [part, filled] = [part.subarray(taken), (filled + taken) % size];
      if (filled === 0) yield buffer;
    }
  }
  if (filled > 0) yield buffer.subarray(0, filled);
}
