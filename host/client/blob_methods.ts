import type { ListingOptions, ListingPage } from "../../protocol/access/listings.ts";
import { abortable, type WaitOptions } from "../../protocol/async/abortable.ts";
import { callSafely } from "../../protocol/async/listeners.ts";
import type {
  BlobInfo,
  CollectedBlobs,
  CollectOptions,
  ListedBlob,
} from "../../protocol/blobs/listing.ts";
import { parseDID } from "../../protocol/identity/did.ts";
import { checkFunction, checkOptions } from "../../protocol/input/options.ts";
import { type Core, coreOf } from "../core/core.ts";
import {
  type BlobTransfers,
  collectBlobs,
  type DeleteBlobOptions,
  type PutBlobOptions,
} from "./blob_transfers.ts";
import type { BlobContent } from "./blob_upload.ts";
import { FeedMethods } from "./feed_methods.ts";
import { keptFileOf, uploadsOf } from "./kept_uploads.ts";
import { callServer } from "./requests.ts";

/** The methods of a `RuntimeClient` that store, read and remove files. */
export abstract class BlobMethods extends FeedMethods {
  /** Stores a file in a space, after the writes so far. The same content always has the same hash. */
  async putBlob(space: string, content: BlobContent, options?: PutBlobOptions): Promise<BlobInfo> {
    checkOptions(options, ["piece", "onPending", "signal"], "a blob's call");
    const { onPending = () => {}, ...rest } = options ?? {};
    checkFunction(onPending, "onPending");
    const did = parseDID(space, "space");
    const file = this.#core.device.isKeeping && keptFileOf(content);
    if (file) return await uploadsOf.get(this)!.put(did, file, options);
    const blobs = await this.#blobsAfterWrites(did, rest, "piece");
    const stored = await blobs.put(did, content, rest);
    callSafely(onPending, stored);
    return stored;
  }

  /** A blob, as a response whose body streams, or `undefined` if the space has none with that hash. */
  async getBlob(space: string, hash: string, options?: WaitOptions): Promise<Response | undefined> {
    const did = parseDID(space, "space");
    const { bridge, device } = this.#core;
    const { otherWrites, pendingRequests } = device.state.state;
    if (otherWrites + pendingRequests > 0) {
      checkOptions(options, ["signal"], "a blob's call");
      const bytes = await abortable(options, () => bridge.call("readPendingFile", did, `${hash}`));
      if (bytes) return new Response(bytes);
    }
    const blobs = await this.#blobsAfterWrites(space, options);
    return await blobs.get(did, hash, options);
  }

  /**
   * Takes back this principal's upload of a blob, which goes unless another uploader has it. An OWNER can
   * delete others' too. It rejects while a piece holds the blob.
   */
  async deleteBlob(space: string, hash: string, options?: DeleteBlobOptions): Promise<void> {
    const blobs = await this.#blobsAfterWrites(space, options, "force");
    await blobs.delete(parseDID(space, "space"), hash, options);
  }

  /** A page of a space's blobs, in the order of their hashes. It needs OWNER. */
  async listBlobs(
    space: string,
    options: ListingOptions & WaitOptions = {},
  ): Promise<ListingPage<ListedBlob>> {
    checkOptions(options, ["limit", "after", "signal"], "listBlobs");
    const { signal, ...args } = options;
    await this.#afterWrites(space, { signal });
    return await callServer(this.#core, { space, kind: "blobs", args }, { signal });
  }

  /** Deletes blobs that no piece holds, and that no document of the space names. It needs OWNER. */
  async collectBlobs(
    space: string,
    options?: CollectOptions & WaitOptions,
  ): Promise<CollectedBlobs> {
    checkOptions(options, ["all", "dryRun", "grace", "signal"], "collectBlobs");
    await this.#afterWrites(space, options);
    return await collectBlobs(this.#core, space, options);
  }

  /** Unlike the client's `synced`, it does not wait for an earlier run's uploads. */
  #afterWrites(space: string, options: WaitOptions | undefined): Promise<void> {
    const did = parseDID(space, "space");
    return abortable(options, () => this.#core.synced(did));
  }

  async #blobsAfterWrites(
    space: string,
    options: WaitOptions | undefined,
    ...otherOptions: string[]
  ): Promise<BlobTransfers> {
    checkOptions(options, [...otherOptions, "signal"], "a blob's call");
    const { bridge, connection, mirror } = this.#core;
    const isIdle = connection.pendingWrites === 0 && mirror.isLive(parseDID(space, "space"));
    const synced = isIdle || this.#afterWrites(space, options);
    const [blobs] = await Promise.all([uploadsOf.get(this)!.transfers(), synced]);
    if (bridge.ending) throw bridge.ending;
    return blobs;
  }

  get #core(): Core {
    return coreOf(this);
  }
}
