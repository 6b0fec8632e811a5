import { PosternError } from "../../../protocol/errors/errors.ts";
import type { FileContent, KeptRequest, Upload } from "../../../protocol/threads/kept_request.ts";
import type { Device } from "../device.ts";
import type { Outbox } from "./outbox.ts";
import { type StoredWrite, writeId } from "./stored_write.ts";
import { deliver, type DeliveryContext } from "../requests/deliver.ts";
import type { KeptFiles } from "../requests/kept_files.ts";
import type { PlacedRequest } from "../requests/request_order.ts";

export interface RequestContext extends DeliveryContext {
  readonly device: Device;
  readonly outbox: Outbox;
  readonly files: KeptFiles;
  readonly upload: Upload;
}

const withdrawn = (): PosternError => new PosternError("The upload was withdrawn");

/** The requests of this tab's host, which numbers them. Each is in the outbox until it has ended. */
export class OwnRequests {
  readonly #context: RequestContext;
  readonly #uploads = new Map<number, (file: FileContent | undefined) => void>();

  constructor(context: RequestContext) {
    this.#context = context;
  }

  /** Gives a request its place behind every write so far, and resolves with the server's answer. */
  async send(number: number, request: KeptRequest): Promise<unknown> {
    const { storage, order, outbox, device, files } = this.#context;
    const write = outbox.newWrite(request.space, 0);
    const placed = { id: writeId(write), position: storage.positions.next(), request };
    const leave = order.add(placed);
    let failure: PosternError | undefined;
    let answer: unknown;
    try {
      answer = await this.#deliver(number, placed, write);
    } catch (error) {
      failure = error as PosternError;
    }
    this.#uploads.delete(number);
    const { error, isStored, isKept } = outbox.end(placed.position, failure, true);
    if (request.kind === "putBlob" && !isKept) files.set(writeId(write), undefined);
    // Another tab must not repeat it after what follows it, such as the blob's deletion.
    if (isStored) await device.save().catch(() => {});
    leave();
    if (error) throw error;
    return answer;
  }

  /** Takes the content of an upload, which must follow `send`. Without `file`, it withdraws the upload. */
  setFile(number: number, file: FileContent | undefined): void {
    this.#uploads.get(number)?.(file);
  }

  async #deliver(number: number, placed: PlacedRequest, write: StoredWrite): Promise<unknown> {
    const { outbox, order, files, upload } = this.#context;
    const { request, position } = placed;
    const cut = Promise.withResolvers<never>();
    let isWithdrawn = false;
    if (request.kind === "putBlob") {
      const read = new Promise<void>((resolve) =>
        this.#uploads.set(number, (file) => {
          isWithdrawn = !file;
          if (!file) return cut.reject(withdrawn());
          placed.request = { ...request, hash: file.hash, size: file.bytes.length };
          files.set(writeId(write), file.bytes);
          outbox.keepRequest(position, { ...write, request: placed.request });
          order.wake();
          resolve();
        })
      );
      await Promise.race([read, cut.promise]);
    } else outbox.keepRequest(position, { ...write, request });
    return await Promise.race([
      cut.promise,
      deliver(
        this.#context,
        placed,
        (request) => isWithdrawn ? Promise.reject(withdrawn()) : upload(request, number),
      ),
    ]);
  }
}
