import { sha256 } from "@noble/hashes/sha2.js";
import { bytesToHex } from "@noble/hashes/utils.js";
import type { BlobInfo } from "../../protocol/blobs/listing.ts";
import { quote, ValidationError } from "../../protocol/errors/errors.ts";
import { measure } from "../../protocol/blobs/measure.ts";

/** What can be stored as a blob. A browser reads a stream to its end before it sends it. */
export type BlobContent = Blob | BufferSource | string | ReadableStream<Uint8Array>;

/** A blob's content as it is sent, and the means to check what the server says that it stored. */
export interface Upload {
  readonly body: Blob | ReadableStream<Uint8Array>;
  /** The content's own hash and size, or `undefined` for a stream that was not read to its end. */
  measure(): Promise<BlobInfo | undefined>;
}

export function uploadOf(content: BlobContent): Upload {
  if (content instanceof ReadableStream) return streamedUpload(content);
  const isContent = typeof content === "string" || ArrayBuffer.isView(content) ||
    content instanceof Blob || content instanceof ArrayBuffer;
  if (!isContent) {
    throw new ValidationError(
      `A blob must be a Blob, bytes, a string or a stream: got ${quote(content)}`,
      { code: "option" },
    );
  }
  // Bytes are copied into a `Blob`, since the caller may change them during the upload.
  const body = content instanceof Blob ? content : new Blob([content]);
  return { body, measure: async () => measure(new Uint8Array(await body.arrayBuffer())) };
}

function streamedUpload(content: ReadableStream<Uint8Array>): Upload {
  if (content.locked) {
    throw new ValidationError("The blob's stream is already being read", { code: "request" });
  }
  const sum = sha256.create();
  let size = 0;
  let whole: BlobInfo | undefined;
  const body = content.pipeThrough(
    new TransformStream<Uint8Array, Uint8Array>({
      transform(chunk, controller) {
        sum.update(chunk);
        size += chunk.length;
        controller.enqueue(chunk);
      },
      flush: () => void (whole = { hash: bytesToHex(sum.digest()), size }),
    }),
  );
  return { body, measure: () => Promise.resolve(whole) };
}
