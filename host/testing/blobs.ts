// A test has no HTTP, so its participants' blobs go straight to the server.
import type { DID } from "../../protocol/identity/did.ts";
import { parseHash } from "../../protocol/input/blob_hash.ts";
import type { MemoryServer } from "../../storage/server/memory_server.ts";
import { uploadOf } from "../client/blob_upload.ts";
import type { BlobTransfers } from "../client/blob_transfers.ts";

export function directTransfers({ blobs }: MemoryServer, principal: DID): BlobTransfers {
  return {
    put(space, content, { piece } = {}) {
      const { body } = uploadOf(content);
      return blobs.put({ space, principal }, body instanceof Blob ? body.stream() : body, {
        piece,
      });
    },
    async get(space, hash) {
      const blob = await blobs.get({ space, principal }, parseHash(hash));
      if (!blob) return undefined;
      const { content } = blob;
      return new Response(ReadableStream.from(content instanceof Uint8Array ? [content] : content));
    },
    delete: (space, hash, { force } = {}) =>
      blobs.delete({ space, principal }, parseHash(hash), { force }),
    close() {},
  };
}
