// The options of a client's blob methods, and the calls among them that go over the socket.
import type { WaitOptions } from "../../protocol/async/abortable.ts";
import type { BlobInfo, CollectedBlobs, CollectOptions } from "../../protocol/blobs/listing.ts";
import type { DID } from "../../protocol/identity/did.ts";
import { type PosternError, quote, ValidationError } from "../../protocol/errors/errors.ts";
import type { Core } from "../core/core.ts";
import type { BlobContent } from "./blob_upload.ts";
import { callServer } from "./requests.ts";

/** What a blob is uploaded for. */
export interface PutBlobOptions extends WaitOptions {
  /** For a reader, the id of the piece whose `attachments` allow the upload. Default `"root"`. */
  readonly piece?: string;
  /**
   * Called once writes and handler calls may name the hash. Where the device keeps the upload, that needs
   * no connection. Otherwise it is when the blob is stored.
   */
  readonly onPending?: (blob: BlobInfo) => void;
}

/** How a blob is deleted. */
export interface DeleteBlobOptions extends WaitOptions {
  /** For an OWNER: deletes it even if a piece holds it, or others have uploaded it too. */
  readonly force?: boolean;
}

/** Carries a client's blobs to and from its server. */
export interface BlobTransfers {
  put(space: DID, content: BlobContent, options?: PutBlobOptions): Promise<BlobInfo>;
  get(space: DID, hash: string, options?: WaitOptions): Promise<Response | undefined>;
  delete(space: DID, hash: string, options?: DeleteBlobOptions): Promise<void>;
  /** Cuts off the transfers that are under way. */
  close(error: PosternError): void;
}

/** Each client's transfers. HTTP's are made at first use, which keeps the gate out of a page's first download. */
export const blobTransfers: WeakMap<object, BlobTransfers> = new WeakMap();

/** Makes as many calls as the space's blobs take. */
export async function collectBlobs(
  core: Core,
  space: string,
  { signal, ...options }: CollectOptions & WaitOptions = {},
): Promise<CollectedBlobs> {
  const { grace = 0 } = options;
  if (!Number.isSafeInteger(grace) || grace < 0) {
    const message = `grace must be a whole number of milliseconds: got ${quote(grace)}`;
    throw new ValidationError(message, { code: "option" });
  }
  const [collected, spared]: BlobInfo[][] = [[], []];
  let after: string | undefined;
  do {
    const call = { space, kind: "collectBlobs", args: { ...options, after } } as const;
    const page = await callServer(core, call, { signal });
    collected.push(...page.collected);
    spared.push(...page.spared);
    after = page.next;
  } while (after);
  return { collected, spared };
}
