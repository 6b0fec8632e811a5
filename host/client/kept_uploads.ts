import { abortable, type WaitOptions } from "../../protocol/async/abortable.ts";
import { callSafely } from "../../protocol/async/listeners.ts";
import type { BlobInfo } from "../../protocol/blobs/listing.ts";
import type { DID } from "../../protocol/identity/did.ts";
import type { UploadRequest } from "../../protocol/threads/kept_request.ts";
import type { StartOptions } from "../../protocol/threads/worker_messages.ts";
import { type Core, coreOf } from "../core/core.ts";
import { type BlobTransfers, blobTransfers, type PutBlobOptions } from "./blob_transfers.ts";
import type { BlobContent } from "./blob_upload.ts";
import { measure } from "../../protocol/blobs/measure.ts";

/** The largest file that a device keeps. It passes through memory whole. */
const MAX_KEPT_FILE = 64 * 2 ** 20;

/** The content as a file for the device to keep, or `undefined` if it is a stream or too large. */
export function keptFileOf(content: BlobContent): Blob | undefined {
  if (content instanceof Blob) return content.size <= MAX_KEPT_FILE ? content : undefined;
  const isBytes = ArrayBuffer.isView(content) || content instanceof ArrayBuffer;
  const size = typeof content === "string" ? content.length : isBytes ? content.byteLength : NaN;
  return size <= MAX_KEPT_FILE ? keptFileOf(new Blob([content as BlobPart])) : undefined;
}

export const uploadsOf: WeakMap<object, KeptUploads> = new WeakMap();

/** A client's uploads that its device keeps. The worker says when each is due, and the host sends it. */
export class KeptUploads {
  readonly #core: Core;
  readonly #client: object;
  readonly #start: StartOptions;
  readonly #own = new Map<number, WaitOptions & { readonly file: Blob }>();

  constructor(client: object, start: StartOptions) {
    const core = this.#core = coreOf(client);
    this.#client = client;
    this.#start = start;
    uploadsOf.set(client, this);
    core.requests.upload = (request, content) => this.#upload(request, content);
  }

  get isBusy(): boolean {
    return this.#own.size > 0;
  }

  /** The client's transfers, which are made at first use. */
  async transfers(): Promise<BlobTransfers> {
    const client = this.#client;
    if (blobTransfers.has(client)) return blobTransfers.get(client)!;
    const { BlobClient } = await import("./blobs.ts");
    const { bridge, login } = this.#core;
    if (bridge.ending) throw bridge.ending;
    if (!blobTransfers.has(client)) blobTransfers.set(client, new BlobClient(this.#start, login));
    return blobTransfers.get(client)!;
  }

  put(space: DID, file: Blob, options: PutBlobOptions = {}): Promise<BlobInfo> {
    return abortable(options, async () => {
      const { bridge, requests } = this.#core;
      const { piece, signal, onPending } = options;
      const name = file instanceof File ? file.name : undefined;
      const [number, done] = requests.send({
        kind: "putBlob",
        space,
        piece,
        type: file.type,
        name,
      });
      const withdraw = () => bridge.call("setFile", number, undefined).catch(() => {});
      this.#own.set(number, { file, signal });
      signal?.addEventListener("abort", withdraw);
      try {
        await Promise.all([
          done,
          requests.prepare(this.#hand(number, file)).then((info) =>
            callSafely(() => onPending?.(info))
          ),
        ]);
        return await done as BlobInfo;
      } catch (error) {
        withdraw();
        throw error;
      } finally {
        this.#own.delete(number);
        signal?.removeEventListener("abort", withdraw);
      }
    });
  }

  async #upload(
    { space, piece }: UploadRequest,
    content: number | Uint8Array<ArrayBuffer>,
  ): Promise<BlobInfo> {
    const { file, signal } = typeof content === "number"
      ? this.#own.get(content)!
      : { file: content, signal: undefined };
    return await (await this.transfers()).put(space, file, { piece, signal });
  }

  async #hand(number: number, file: Blob): Promise<BlobInfo> {
    const bytes = new Uint8Array(await file.arrayBuffer());
    const info = await measure(bytes);
    await this.#core.bridge.call("setFile", number, { hash: info.hash, bytes });
    return info;
  }
}
